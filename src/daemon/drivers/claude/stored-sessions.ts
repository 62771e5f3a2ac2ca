import * as z from "zod";
import type { PromptBlock } from "../../../wire/content.ts";
import type { AgentSessionInfo } from "../../../wire/forks.ts";
import type { AgentProcess, Replay, StoredSessions } from "../driver.ts";
import { asComputerError, RpcPeer } from "../rpc.ts";
import { anchorOf } from "./anchor.ts";
import { ImageBlock, SdkMessage, User } from "./protocol.ts";
import { ClaudeTranslator } from "./translator.ts";

const StoredSession = z.object({
  sessionId: z.string(),
  summary: z.string().nullish(),
  cwd: z.string().optional(),
  lastModified: z.number(),
});

export const StoredMessage = SdkMessage.extend({
  timestamp: z.iso.datetime().optional().catch(undefined),
  isMeta: z.boolean().optional(),
  origin: z.object({ kind: z.string() }).optional().catch(undefined),
});
export type StoredMessage = z.infer<typeof StoredMessage>;

/** What Claude Code, its hooks and its editors add to a conversation in the user's name. */
const ADDED =
  /<(local-command-\w+|system-reminder|task-notification|bash-std\w+|ide_\w+|teammate-message|[\w-]+-hook)\b[^>]*>.*?<\/\1>|^\[Request interrupted.*/gs;

function typedIn(text: string): string {
  const rest = text.replace(ADDED, "").trim();
  const [command, words, shellLine] = ["command-name", "command-args", "bash-input"].map((tag) =>
    rest.startsWith("<") ? new RegExp(`<${tag}>(.*?)</${tag}>`, "s").exec(rest)?.[1] : undefined,
  );
  if (shellLine) return `!${shellLine}`;
  return command ? `${command} ${words ?? ""}`.trim() : rest;
}

/** What a person sent with a message. Empty for a tool's result, and for what others have added. */
function promptIn(stored: StoredMessage): PromptBlock[] {
  const isTyped = stored.type === "user" && !stored.isMeta && (stored.origin?.kind ?? "human") === "human";
  const blocks = isTyped ? (User.safeParse(stored).data?.message.content ?? []) : [];
  if (blocks.some(({ type }) => type === "tool_result")) return [];
  return blocks.flatMap((block): PromptBlock[] => {
    const image = ImageBlock.safeParse(block).data?.source;
    if (image) return [{ type: "image", mimeType: image.media_type, data: image.data }];
    const text = block.type === "text" && typedIn(block.text ?? "");
    return text ? [{ type: "text", text }] : [];
  });
}

export async function storedSessions(process: AgentProcess): Promise<StoredSessions> {
  let onMessage = (_: unknown): void => {};
  const peer = new RpcPeer(process, { requests: {}, notification: (_, params) => onMessage(params), noise() {} });
  return {
    async list(dir) {
      // Without `includeProgrammatic`, the sessions of Runhold's own runs would be listed too.
      const options = { dir, includeProgrammatic: false, includeWorktrees: false };
      const sessions = await peer.request("listSessions", options, z.array(StoredSession)).catch(asComputerError);
      return sessions.flatMap(({ sessionId: id, summary, cwd, lastModified }): AgentSessionInfo[] =>
        cwd ? [{ id, title: summary ?? null, workdir: cwd, updatedAt: new Date(lastModified).toISOString() }] : [],
      );
    },
    async replay({ id, workdir }: AgentSessionInfo, into: Replay) {
      const translator = new ClaudeTranslator(into, workdir);
      let anchor: string | undefined;
      function take(message: StoredMessage): void {
        try {
          translator.take(message);
        } catch {
          into.skipMessage();
        }
      }
      onMessage = (params) => {
        const message = StoredMessage.parse(params);
        const prompt = promptIn(message);
        if (prompt.length > 0) into.beginTurn(prompt, message.timestamp);
        else take(message);
        anchor = anchorOf(id, message.uuid);
        if (anchor) into.setAnchor(anchor);
      };
      await peer.request("replaySession", id, z.unknown()).catch(asComputerError);
      return anchor;
    },
  };
}
