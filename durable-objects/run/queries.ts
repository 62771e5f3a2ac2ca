/** Projections that are folded from the log when they are asked for. */
import { foldToolCall, outputOf } from "../../src/domain/views/tool-calls.ts";

import type { Page } from "../../src/wire/common.ts";
import type { ToolCall } from "../../src/wire/content.ts";
import type { Interaction, RunInteractionQuery } from "../../src/wire/interactions.ts";
import { MiB } from "../../src/wire/limits.ts";
import type { RunContext } from "./context.ts";

/** A page of interactions ends once it is this long. */
const PAGE_BYTES = 4 * MiB;

export function interactionPage(
  { store, log }: RunContext,
  { status, cursor, limit }: RunInteractionQuery,
): Page<Interaction> {
  const before = Number(cursor) || Number.MAX_SAFE_INTEGER;
  const items: Interaction[] = [];
  let length = 0;
  for (const { id, opened } of store.interactionsBefore(before, status && status === "pending", limit + 1)) {
    if (items.length === limit || length > PAGE_BYTES) return { items, next: String(opened + 1) };
    const interaction = log.interaction(id);
    if (interaction) items.push(interaction);
    length += JSON.stringify(interaction).length;
  }
  return { items, next: null };
}

/** The end of what a tool call under way had put out by `through`. Undefined once it has its result. */
export function outputSoFar(
  { store, state }: RunContext,
  toolCallId: string,
  through: number,
  length: number,
): string | undefined {
  const opened = state().openToolCalls.get(toolCallId)?.seq;
  if (opened === undefined || opened > through) return undefined;
  let call: ToolCall = { toolCallId };
  for (const event of store.eventsAfter(opened - 1, through)) {
    if ((event.type === "tool.call" || event.type === "tool.update") && event.data.toolCallId === toolCallId) {
      call = foldToolCall(undefined, {
        toolCallId,
        appendedText: outputOf(foldToolCall(call, event.data)).slice(-length),
      });
    }
  }
  return outputOf(call);
}
