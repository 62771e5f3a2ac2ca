import pLimit, { type LimitFunction } from "p-limit";
import { quirksOf } from "../../src/domain/acp/clients.ts";
import { initializeResult, offers } from "../../src/domain/acp/handshake.ts";
import { logFailure } from "../../src/service/log.ts";
import { InitializeParams, SessionParams } from "../../src/wire/acp.ts";
import { RunholdError } from "../../src/wire/errors.ts";
import { parseAs } from "../../src/wire/json.ts";
import {
  parseRpc,
  type RequestId,
  type RpcMessage,
  type RpcReply,
  rpcCodes,
  rpcError,
  rpcErrorOf,
} from "../../src/wire/jsonrpc.ts";
import { closeForGood, closeForRetry } from "../shared/sockets.ts";
import type { ConnectionContext } from "./context.ts";
import { takeReply } from "./replies.ts";
import { sessionMethods } from "./session-methods.ts";
import { notifications, turnMethods } from "./turn-methods.ts";

const requests = new Map(Object.entries({ ...sessionMethods, ...turnMethods }));
const notices = new Map(Object.entries(notifications));

/**
 * A small JSON-RPC dispatcher, since the SDK's connections keep their state in memory and hibernation takes it.
 * A session's messages are handled in the order in which they came, and never wait for another session's.
 */
export class Dispatcher {
  readonly #connection: ConnectionContext;
  readonly #queues = new Map<string, { run: LimitFunction; last: Promise<void> }>();

  constructor(connection: ConnectionContext) {
    this.#connection = connection;
  }

  async receive(frame: string | ArrayBuffer): Promise<void> {
    const text = typeof frame === "string" ? frame : new TextDecoder().decode(frame);
    if (!/\S/.test(text)) return;
    const message = parseRpc(text);
    if (message.kind === "invalid") return this.#connection.editor.reply(message.id, { error: message.error });
    if (message.kind === "response") return this.#onResponse(message);
    if (message.kind === "request") return this.#onRequest(message);
    const handle = this.#connection.editor.state.client && notices.get(message.method);
    if (handle) await this.#inOrder(message.params, () => handle(this.#connection, message.params, null));
  }

  async #onRequest({ id, method, params }: Extract<RpcMessage, { kind: "request" }>): Promise<void> {
    const { editor } = this.#connection;
    if (method === "initialize") return editor.reply(id, this.#initialize(params));
    if (!editor.state.client)
      return editor.reply(id, { error: rpcError(rpcCodes.invalidRequest, "Send initialize first.") });
    const handle = offers(editor.state.profile, method) ? requests.get(method) : undefined;
    if (!handle) {
      const message = `Agent "${editor.state.agent}" does not offer ${method.slice(0, 100)}.`;
      return editor.reply(id, { error: rpcError(rpcCodes.methodNotFound, message) });
    }
    const answer = async (): Promise<void> => {
      const result = await handle(this.#connection, params, id);
      if (result) editor.reply(id, { result });
    };
    await this.#inOrder(params, answer, id);
  }

  #initialize(params: unknown): RpcReply {
    const { editor } = this.#connection;
    const parsed = parseAs(InitializeParams, params);
    if (!parsed.ok) return { error: rpcErrorOf(parsed.refusal) };
    editor.state.client = parsed.value.clientCapabilities;
    editor.state.quirks = quirksOf(parsed.value.clientInfo?.name);
    editor.save();
    return { result: initializeResult(editor.state.agent, editor.state.profile) };
  }

  async #onResponse(response: Extract<RpcMessage, { kind: "response" }>): Promise<void> {
    const connection = this.#connection;
    const wasFull = connection.editor.isFull;
    if (!connection.editor.acknowledge(response.id))
      return this.#inOrder(undefined, () => takeReply(connection, response));
    if (!wasFull || connection.editor.isFull) return;
    await this.#guarded(() => Promise.all(connection.sessions.all().map((session) => connection.follow(session))));
  }

  /**
   * Runs the task after the earlier messages of its session. A response or notification that names no session may
   * concern any of them, so it waits for all. A request that names none, such as `session/new`, starts at once.
   */
  async #inOrder(params: unknown, task: () => Promise<unknown>, id?: RequestId): Promise<void> {
    const sessionId = SessionParams.safeParse(params).data?.sessionId;
    if (sessionId === undefined) {
      if (id === undefined) await Promise.all([...this.#queues.values()].map(({ last }) => last));
      return this.#guarded(task, id);
    }
    const run = this.#queues.get(sessionId)?.run ?? pLimit(1);
    const last = run(() => this.#guarded(task, id, sessionId));
    this.#queues.set(sessionId, { run, last });
    await last;
    if (this.#queues.get(sessionId)?.last === last) this.#queues.delete(sessionId);
  }

  async #guarded(task: () => Promise<unknown>, id?: RequestId, sessionId?: string): Promise<void> {
    const { editor } = this.#connection;
    try {
      await task();
    } catch (error) {
      if (error instanceof RunholdError) {
        if (id !== undefined) editor.reply(id, { error: rpcErrorOf(error, sessionId) });
        if (error.code === "unauthenticated") closeForGood(editor.socket, error);
        return;
      }
      logFailure("an ACP message", error, { runId: sessionId });
      // Closing makes a bridge dial again and resend what is unanswered. A message without an id cannot be replied to,
      // so closing is also the only way to tell its sender that it failed.
      if (editor.state.isBridge || id === undefined) closeForRetry(editor.socket);
      else
        editor.reply(id, {
          error: rpcError(rpcCodes.internalError, "The service failed, perhaps for a moment. Try again."),
        });
    }
  }
}
