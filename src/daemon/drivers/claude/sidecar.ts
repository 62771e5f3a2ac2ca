/**
 * Holds the Agent SDK in a process of its own, so that its memory and crashes are not the daemon's. It only relays:
 * the driver calls the query's methods, and gets the query's messages and callbacks.
 * Usage: claude-sidecar.js SDK_MODULE CLAUDE_PROGRAM
 */
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { pathToFileURL } from "node:url";
import * as z from "zod";
import { messageOf } from "../../../wire/errors.ts";
import { RpcPeer } from "../rpc.ts";
import { QueryCall, type QueryMethod } from "./protocol.ts";

type Query = AsyncIterable<unknown> & Record<QueryMethod | "initializationResult" | "close", Method>;
type Method = (...args: unknown[]) => Promise<unknown>;
type Callback = { signal: AbortSignal };

const [sdkPath = "", claudePath] = process.argv.slice(2);
const sdk: { query(params: object): Query } & Record<"listSessions" | "getSessionMessages", Method> = await import(
  pathToFileURL(sdkPath).href
);

let current: { query: Query; prompts: PassThrough } | undefined;

async function open(options: unknown): Promise<unknown> {
  const prompts = new PassThrough({ objectMode: true });
  const query = sdk.query({
    prompt: prompts,
    options: {
      ...z.looseObject({}).parse(options),
      pathToClaudeCodeExecutable: claudePath,
      stderr: (text: string) => process.stderr.write(text),
      canUseTool: (name: string, input: unknown, { signal, ...context }: Callback) =>
        peer.request("canUseTool", { name, input, ...context }, z.unknown(), signal),
      hooks: { PreToolUse: [{ hooks: [(input: unknown) => peer.request("preToolUse", input, z.unknown())] }] },
      onElicitation: (request: unknown, { signal }: Callback) => peer.request("elicit", request, z.unknown(), signal),
    },
  });
  current = { query, prompts };
  try {
    const initialized = await query.initializationResult();
    void relay(query);
    return initialized;
  } catch (error) {
    close();
    throw error;
  }
}

/** Passes on Claude Code's messages. When it exits this process does too, so that the daemon sees the agent's exit. */
async function relay(query: Query): Promise<void> {
  try {
    for await (const message of query) await peer.notify("message", message);
  } catch (error) {
    console.error(messageOf(error));
  }
  if (current) process.exit(1);
}

/** Left alone, Claude Code would outlive its host and work on unseen. */
function close(): void {
  void current?.query.close();
  current = undefined;
}

const input = createInterface({ input: process.stdin });

async function* lines(): AsyncIterable<string[]> {
  for await (const line of input) yield [line];
}

function send(line: string): Promise<void> {
  return new Promise((resolve) => process.stdout.write(`${line}\n`, () => resolve()));
}

const peer: RpcPeer = new RpcPeer(
  { lines: lines(), send },
  {
    requests: {
      open,
      listSessions: (options) => sdk.listSessions(options),
      getSessionMessages: (sessionId) => sdk.getSessionMessages(sessionId),
      async call(params) {
        const { method, args } = QueryCall.parse(params);
        return current?.query[method](...args);
      },
    },
    notification: (_prompt, message) => current?.prompts.write(message),
    noise: (line) => console.error(`Unreadable line from the daemon: ${line.slice(0, 200)}`),
  },
);

process.stdout.on("error", () => input.close());
process.on("SIGTERM", () => input.close());
await peer.closed;
close();
