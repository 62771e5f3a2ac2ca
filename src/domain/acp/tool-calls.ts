import type { ClientCapabilities } from "../../wire/acp.ts";
import { ToolKind } from "../../wire/agents.ts";
import type { ContentBlock, ToolCall, ToolContent } from "../../wire/content.ts";
import { withoutNulls } from "./nulls.ts";
import type { PathMap } from "./paths.ts";

const KINDS = new Set<string>(ToolKind.options);
const STATUSES = new Set(["pending", "in_progress", "completed", "failed"]);
const BLOCKS = new Set(["text", "image", "audio", "resource_link", "resource"]);

export function isKnownBlock(block: ContentBlock): boolean {
  return BLOCKS.has(block.type);
}

/** A tool call in what ACP v1 declares, since a client may reject a whole update for one unknown value. */
export function toolCallFor(client: ClientCapabilities, paths: PathMap, call: ToolCall): ToolCall {
  const contentFor = (item: ToolContent): ToolContent[] => {
    if (item.type === "content" && item.content && isKnownBlock(item.content))
      return [{ ...item, content: paths.block(item.content) }];
    if (item.type === "diff" && item.path !== undefined)
      return [{ ...item, oldText: item.oldText ?? undefined, path: paths.path(item.path) }];
    return item.type === "session" && client.subagents ? [item] : [];
  };
  const { parentToolCallId, title, _meta } = call;
  return {
    toolCallId: call.toolCallId,
    // ACP cannot nest calls, so a sub-agent's step is marked as one.
    title: title && parentToolCallId ? `↳ ${title}` : (title ?? undefined),
    name: call.name ?? undefined,
    kind: call.kind ? (KINDS.has(call.kind) ? call.kind : "other") : undefined,
    status: call.status && STATUSES.has(call.status) ? call.status : undefined,
    content: call.content?.flatMap(contentFor),
    locations: call.locations?.map((location) => ({ ...withoutNulls(location), path: paths.path(location.path) })),
    rawInput: call.rawInput ?? undefined,
    rawOutput: call.rawOutput ?? undefined,
    _meta: parentToolCallId ? Object.assign({}, _meta, { runhold: { parentToolCallId } }) : (_meta ?? undefined),
  };
}
