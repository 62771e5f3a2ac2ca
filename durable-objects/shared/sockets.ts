/** Hibernating WebSockets with a heartbeat, as all of the objects use them. */
import { logFailure } from "../../src/service/log.ts";
import { type Refusal, RunholdError } from "../../src/wire/errors.ts";
import { CLOSE_FINAL, heartbeat } from "../../src/wire/limits.ts";

export interface SocketState {
  openedAt: number;
}

/**
 * An object's sockets of one kind. Each has a state that the runtime keeps with the socket, so it outlives hibernation
 * and costs no stored row. The runtime calls that state the socket's attachment, and limits its size.
 */
export class TaggedSockets<State extends SocketState> {
  readonly #ctx: DurableObjectState;
  readonly #tag: string;

  constructor(ctx: DurableObjectState, tag: string) {
    this.#ctx = ctx;
    this.#tag = tag;
  }

  /** The response gives the other end of the socket to whoever dialled. */
  accept(state: Omit<State, "openedAt">): { socket: WebSocket; response: Response } {
    const { 0: client, 1: socket } = new WebSocketPair();
    this.#ctx.acceptWebSocket(socket, [this.#tag]);
    socket.serializeAttachment({ ...state, openedAt: Date.now() });
    return { socket, response: new Response(null, { status: 101, webSocket: client }) };
  }

  open(): WebSocket[] {
    return this.#ctx.getWebSockets(this.#tag).filter(isOpen);
  }

  includes(socket: WebSocket): boolean {
    return this.#ctx.getTags(socket).includes(this.#tag);
  }

  /** A copy: a change to it is kept only by `save`. */
  stateOf(socket: WebSocket): State {
    return socket.deserializeAttachment();
  }

  save(socket: WebSocket, state: State): void {
    socket.serializeAttachment(state);
  }

  /** When its last heartbeat came, or else when it opened. */
  lastHeard(socket: WebSocket): number {
    return this.#ctx.getWebSocketAutoResponseTimestamp(socket)?.getTime() ?? this.stateOf(socket).openedAt;
  }

  /** False once its heartbeats have stopped. A socket whose network has gone still looks open. */
  isResponsive(socket: WebSocket): boolean {
    return Date.now() - this.lastHeard(socket) < heartbeat.offlineAfterMs;
  }
}

export function isOpen(socket: WebSocket): boolean {
  return socket.readyState === WebSocket.OPEN;
}

/** Sends nothing on a socket that has closed. Its client will dial again, and ask for what it missed. */
export function sendText(socket: WebSocket, text: string): void {
  if (isOpen(socket)) socket.send(text);
}

const CLOSE_REASON_BYTES = 123;

export function closeForGood(socket: WebSocket, { code, message }: Refusal): void {
  const reason = `${code}: ${message}`;
  const { read } = new TextEncoder().encodeInto(reason, new Uint8Array(CLOSE_REASON_BYTES));
  if (isOpen(socket)) socket.close(CLOSE_FINAL, reason.slice(0, read));
}

export function closeForRetry(socket: WebSocket): void {
  if (isOpen(socket)) socket.close(1011, "Dial again.");
}

/**
 * Closes a socket whose handler threw: for good after a refusal, and otherwise so that its client dials again.
 * The runtime would swallow the exception, and the client would wait for ever.
 */
export function closeOnFailure(socket: WebSocket, error: unknown, ids?: Record<string, string | undefined>): void {
  if (error instanceof RunholdError) return closeForGood(socket, error);
  logFailure("socket", error, ids);
  closeForRetry(socket);
}
