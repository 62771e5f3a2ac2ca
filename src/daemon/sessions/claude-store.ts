/**
 * Reads Claude Code's stored conversations for the daemon. It is a process of its own, because the Agent SDK finds them
 * through the environment, and an agent's environment is not the daemon's.
 * Usage: claude-store.js SDK_MODULE
 */

import { pathToFileURL } from "node:url";
import { limits } from "../../wire/limits.ts";
import { RpcPeer } from "../drivers/rpc.ts";
import { readLines } from "../process/lines.ts";

type Sdk = Record<"listSessions" | "getSessionMessages", (argument: unknown) => Promise<unknown>>;

const sdk: Sdk = await import(pathToFileURL(process.argv[2] ?? "").href);

function send(line: string): Promise<void> {
  return new Promise((resolve) => process.stdout.write(`${line}\n`, () => resolve()));
}

const requests = {
  listSessions: (options: unknown) => sdk.listSessions(options),
  getSessionMessages: (sessionId: unknown) => sdk.getSessionMessages(sessionId),
};
const lines = readLines(process.stdin, limits.agentLineBytes, () => {});
await new RpcPeer({ lines, send }, { requests, notification() {}, noise() {} }).closed;
