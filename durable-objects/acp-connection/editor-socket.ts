import type { ClientQuirks } from "../../src/domain/acp/clients.ts";
import type { Update } from "../../src/domain/acp/updates.ts";
import type { AcpSocketParams } from "../../src/service/socket-params.ts";
import { acpExtensions, type Bookmark, type ClientCapabilities } from "../../src/wire/acp.ts";
import { type RequestId, type RpcReply, rpcText } from "../../src/wire/jsonrpc.ts";
import { limits } from "../../src/wire/limits.ts";
import { type SocketState, sendText, type TaggedSockets } from "../shared/sockets.ts";

export interface EditorSocketState extends AcpSocketParams, SocketState {
  /** Set by `initialize`. */
  client?: ClientCapabilities;
  quirks?: ClientQuirks;
  /** The `seq` that each session has been shown, by its slot. Kept with the socket, since storage bills each write. */
  cursors: number[];
  window: { sent: number; pinged: number; acknowledged: number };
}

const PING = "ping:";
const PING_EVERY_BYTES = limits.readerWindowBytes / 4;

/** The client's socket, with its capabilities, cursors and flow control. These outlive hibernation. */
export class EditorSocket {
  readonly state: EditorSocketState;
  readonly #sockets: TaggedSockets<EditorSocketState>;

  static accept(sockets: TaggedSockets<EditorSocketState>, params: AcpSocketParams): Response {
    return sockets.accept({ ...params, cursors: [], window: { sent: 0, pinged: 0, acknowledged: 0 } }).response;
  }

  constructor(
    sockets: TaggedSockets<EditorSocketState>,
    readonly socket: WebSocket,
  ) {
    this.#sockets = sockets;
    this.state = sockets.stateOf(socket);
  }

  get client(): ClientCapabilities {
    return this.state.client ?? {};
  }

  /**
   * The client is too far behind to be sent more. A socket here does not say how much is buffered, so the client is
   * pinged now and then, and its reply shows that it has read everything before the ping.
   */
  get isFull(): boolean {
    return this.state.window.sent - this.state.window.acknowledged >= limits.readerWindowBytes;
  }

  save(): void {
    this.#sockets.save(this.socket, this.state);
  }

  reply(id: RequestId, reply: RpcReply): void {
    sendText(this.socket, rpcText({ id, ...reply }));
  }

  request(id: string, method: string, params: object): void {
    sendText(this.socket, rpcText({ id, method, params }));
  }

  notify(method: string, params: object): void {
    sendText(this.socket, rpcText({ method, params }));
  }

  /** A bridge gets the updates and the bookmark after them in one frame, so it has both or neither. */
  show(bookmark: Bookmark, updates: Update[]): void {
    const { sessionId } = bookmark;
    const lines = updates.map((update) => rpcText({ method: "session/update", params: { sessionId, update } }));
    const mark = (): string => rpcText({ method: acpExtensions.bookmark, params: bookmark });
    const { window, isBridge } = this.state;
    for (const frame of isBridge ? [[mark(), ...lines].join("\n")] : lines) {
      sendText(this.socket, frame);
      window.sent += frame.length;
    }
    if (window.sent - window.pinged >= PING_EVERY_BYTES) {
      window.pinged = window.sent;
      this.request(PING + window.sent, acpExtensions.ping, {});
    }
    this.save();
  }

  /** False if the reply is not to a ping. */
  acknowledge(id: RequestId): boolean {
    if (typeof id !== "string" || !id.startsWith(PING)) return false;
    const { window } = this.state;
    window.acknowledged = Math.max(window.acknowledged, Math.min(Number(id.slice(PING.length)) || 0, window.pinged));
    this.save();
    return true;
  }
}
