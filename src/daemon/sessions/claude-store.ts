/**
 * Reads Claude Code's stored conversations and settings for the daemon. It is a process of its own, because the Agent SDK finds them
 * through the environment, and an agent's environment is not the daemon's.
 * Usage: claude-store.js SDK_MODULE
 */

import { pathToFileURL } from "node:url";
import * as z from "zod";
import { limits } from "../../wire/limits.ts";
import { RpcPeer } from "../drivers/rpc.ts";
import { readLines } from "../process/lines.ts";
import { Entry, uncompacted } from "./claude-entries.ts";

type Call = (...args: unknown[]) => Promise<unknown>;
type Sdk = Record<
  "listSessions" | "importSessionToStore" | "forkSession" | "deleteSession" | "resolveSettings",
  Call
> & {
  getSessionMessages(sessionId: unknown, options: object): Promise<unknown[]>;
};

const Point = z.object({ sessionId: z.string(), messageId: z.string() });

const sdk: Sdk = await import(pathToFileURL(process.argv[2] ?? "").href);

function send(line: string): Promise<void> {
  return new Promise((resolve) => process.stdout.write(`${line}\n`, () => resolve()));
}

/** Each message is a notification of its own, since a long conversation would not fit in one line. */
async function replaySession(sessionId: unknown): Promise<object> {
  const entries: Entry[] = [];
  const sessionStore = {
    append: async (_key: unknown, batch: unknown) => void entries.push(...z.array(Entry).parse(batch)),
    load: async () => uncompacted(entries),
  };
  await sdk.importSessionToStore(sessionId, sessionStore, { includeSubagents: false });
  for (const message of await sdk.getSessionMessages(sessionId, { sessionStore }))
    await peer.notify("message", message);
  return {};
}

const requests = {
  listSessions: (options: unknown) => sdk.listSessions(options),
  replaySession,
  forkSession(params: unknown) {
    const { sessionId, messageId } = Point.parse(params);
    return sdk.forkSession(sessionId, { upToMessageId: messageId });
  },
  deleteSession: (sessionId: unknown) => sdk.deleteSession(sessionId).then(() => ({})),
  resolveSettings: (options: unknown) => sdk.resolveSettings(options),
};
const lines = readLines(process.stdin, limits.agentLineBytes, () => {});
const peer: RpcPeer = new RpcPeer({ lines, send }, { requests, notification() {}, noise() {} });
await peer.closed;
