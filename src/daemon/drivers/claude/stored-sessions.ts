import * as z from "zod";
import type { PromptBlock } from "../../../wire/content.ts";
import type { AgentSessionInfo } from "../../../wire/forks.ts";
import type { AgentProcess, Replay, StoredSessions } from "../driver.ts";
import { asAgentError, RpcPeer } from "../rpc.ts";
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
});
export type StoredMessage = z.infer<typeof StoredMessage>;

/** What Claude Code adds to a conversation in the user's name. */
const NOT_TYPED = /^\s*(<(local-command-\w+|system-reminder|task-notification|bash-std\w+)>|\[Request interrupted)/;

/** What a person sent with a message. Empty for a tool's result, and for Claude Code's own additions. */
function promptIn(stored: StoredMessage): PromptBlock[] {
  const blocks = stored.type === "user" && !stored.isMeta ? (User.safeParse(stored).data?.message.content ?? []) : [];
  return blocks.flatMap((block): PromptBlock[] => {
    const image = ImageBlock.safeParse(block).data?.source;
    if (image) return [{ type: "image", mimeType: image.media_type, data: image.data }];
    if (block.type !== "text" || !block.text || NOT_TYPED.test(block.text)) return [];
    const [command, words] = ["name", "args"].map(
      (part) => new RegExp(`<command-${part}>(.*?)</command-`, "s").exec(block.text ?? "")?.[1],
    );
    return [{ type: "text", text: command ? `${command} ${words ?? ""}`.trim() : block.text }];
  });
}

export async function storedSessions(process: AgentProcess): Promise<StoredSessions> {
  const peer = new RpcPeer(process, { requests: {}, notification() {}, noise() {} });
  return {
    async list(dir) {
      // Without `includeProgrammatic`, the sessions of Runhold's own runs would be listed too.
      const options = { dir, includeProgrammatic: false, includeWorktrees: false };
      const sessions = await peer.request("listSessions", options, z.array(StoredSession)).catch(asAgentError);
      return sessions.flatMap(({ sessionId: id, summary, cwd, lastModified }): AgentSessionInfo[] =>
        cwd ? [{ id, title: summary ?? null, workdir: cwd, updatedAt: new Date(lastModified).toISOString() }] : [],
      );
    },
    async replay({ id, workdir }: AgentSessionInfo, into: Replay) {
      const translator = new ClaudeTranslator(into, workdir);
      let anchor: string | undefined;
      for (const message of await peer.request("getSessionMessages", id, z.array(StoredMessage)).catch(asAgentError)) {
        const prompt = promptIn(message);
        if (prompt.length > 0) into.beginTurn(prompt, message.timestamp);
        else translator.take(message);
        anchor = anchorOf(id, message.uuid);
        if (anchor) into.setAnchor(anchor);
      }
      return anchor;
    },
  };
}
