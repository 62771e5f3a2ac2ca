import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { PromptBlock } from "../../../wire/content.ts";
import { ComputerError } from "../../../wire/errors.ts";
import type { AgentProcess, SessionUpdate, StoredSessions } from "../driver.ts";
import { RpcPeer } from "../rpc.ts";
import { REPLAY_QUIET_MS, updateIn } from "./client.ts";
import { rethrow } from "./failures.ts";
import { initialize } from "./session.ts";

const MOST_PAGES = 50;

const SessionPage = z.object({
  sessions: z.array(
    z.object({
      sessionId: z.string(),
      cwd: z.string(),
      title: z.string().nullish(),
      updatedAt: z.iso.datetime({ offset: true }).nullish().catch(null),
    }),
  ),
  nextCursor: z.string().nullish(),
});

export async function storedSessions(process: AgentProcess): Promise<StoredSessions> {
  const updates: SessionUpdate[] = [];
  const notification = (method: string, params: unknown): unknown =>
    method === "session/update" && updates.push(updateIn(params));
  const peer = new RpcPeer(process, { requests: {}, notification, noise() {} });
  const { agentCapabilities: can } = await initialize(peer, { offers: { fs: false, terminal: false } });
  if (!can?.sessionCapabilities?.list)
    throw new ComputerError("invalid_request", "This agent does not list its conversations, so none can be imported.");

  return {
    async list(cwd) {
      const sessions: z.infer<typeof SessionPage>["sessions"] = [];
      let cursor: string | null | undefined;
      for (let pages = 0; pages === 0 || (cursor && pages < MOST_PAGES); pages++) {
        const page = await peer.request("session/list", { cwd, cursor }, SessionPage).catch(rethrow);
        sessions.push(...page.sessions);
        cursor = page.nextCursor;
      }
      return sessions.map(({ sessionId: id, cwd, title = null, updatedAt = null }) => ({
        id,
        title,
        workdir: cwd,
        updatedAt,
      }));
    },
    async replay({ id: sessionId, workdir: cwd }, into) {
      if (!can.loadSession)
        throw new ComputerError("invalid_request", "This agent cannot replay a conversation, so none can be imported.");
      await peer.request("session/load", { sessionId, cwd, mcpServers: [] }, z.unknown()).catch(rethrow);
      // Some agents replay after their reply.
      for (let seen = -1; seen < updates.length; await sleep(REPLAY_QUIET_MS)) seen = updates.length;
      let prompt: PromptBlock[] | undefined;
      for (const update of updates) {
        const block = update.sessionUpdate === "user_message_chunk" && PromptBlock.safeParse(update.content).data;
        if (block) prompt = [...(prompt ?? []), block];
        if (block) continue;
        if (prompt) into.beginTurn(prompt);
        prompt = undefined;
        into.update(update);
      }
      if (prompt) into.beginTurn(prompt);
      // ACP can fork only at the end, so this anchor belongs to no turn, and serves the import alone.
      return sessionId;
    },
  };
}
