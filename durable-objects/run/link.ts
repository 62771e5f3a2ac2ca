import * as z from "zod";
import {
  type LinkMemory,
  NEW_LINK,
  ordersDue,
  receiveBatch,
  reconcile,
  resume,
  STOP_CLOSED,
} from "../../src/domain/run/link.ts";
import { isClosed } from "../../src/domain/run/phase.ts";
import type { RunEvent } from "../../src/wire/events.ts";
import type { Parcel } from "../../src/wire/forks.ts";
import { parseFrame } from "../../src/wire/json.ts";
import { type RunDown, RunUp } from "../../src/wire/link.ts";
import type { Call, Reply } from "../../src/wire/peer.ts";
import type { Diff } from "../../src/wire/runs.ts";
import { recentCaller } from "../shared/recent-reads.ts";
import { SocketGuard } from "../shared/socket-guard.ts";
import {
  closeForGood,
  closeForRetry,
  closeOnFailure,
  type SocketState,
  sendText,
  TaggedSockets,
} from "../shared/sockets.ts";
import type { RunContext } from "./context.ts";
import { PromptGate } from "./prompt-gate.ts";

/** The parser for the busiest frames. It is compiled here because a Worker may generate code only as it starts. */
const CompiledRunUp = z.compile(RunUp);

const RUN_CLOSED = { code: "run_closed", message: "This run is closed." } as const;

interface LinkSocketState extends LinkMemory, SocketState {
  tokenId: string;
  watched?: boolean;
  toldClosed?: boolean;
}

export interface DaemonLinkListener {
  isWatched(): boolean;
  mcpToken(): string;
  onReady(): void;
  onCall(call: Call): void;
  onDiff(diff: Diff): void;
  onParcel(parcel: Parcel): void;
}

/** The run's end of the link: the socket that the daemon opens to this run. The link's rules are in `domain/run/link.ts`. */
export class DaemonLink {
  readonly #run: RunContext;
  readonly #listener: DaemonLinkListener;
  readonly #sockets: TaggedSockets<LinkSocketState>;
  readonly #guard: SocketGuard;
  readonly #gate: PromptGate;

  constructor(run: RunContext, listener: DaemonLinkListener) {
    this.#run = run;
    this.#listener = listener;
    this.#gate = new PromptGate(run);
    this.#sockets = new TaggedSockets(run.ctx, "computer");
    this.#guard = new SocketGuard(
      (socket) => recentCaller(run.platform, this.#sockets.stateOf(socket).tokenId),
      run.lease,
      () => run.log.state?.origin.id,
    );
  }

  get connected(): boolean {
    return this.#sockets.open().some((socket) => this.#sockets.isResponsive(socket));
  }

  owns(socket: WebSocket): boolean {
    return this.#sockets.includes(socket);
  }

  /** A new socket replaces any other, which may be one that the daemon lost without this side noticing. */
  accept(tokenId: string): Response {
    this.#sockets.open().forEach(closeForRetry);
    const { socket, response } = this.#sockets.accept({ ...NEW_LINK, tokenId });
    this.#guard.admit(socket);
    return response;
  }

  /** For a run that is being erased, and so wants nothing more from its daemon. */
  dismiss(): void {
    for (const socket of this.#sockets.open()) closeForGood(socket, RUN_CLOSED);
  }

  receive(socket: WebSocket, message: string | ArrayBuffer): void {
    this.#guard.use(socket, () => {
      const frame = parseFrame(CompiledRunUp, message);
      if (frame.ok) this.#handle(socket, frame.value);
      else send(socket, { type: "rejected", message: frame.refusal.message });
    });
  }

  #handle(socket: WebSocket, frame: RunUp): void {
    const { log, state } = this.#run;
    switch (frame.type) {
      case "nudge":
        return;
      case "resume":
        for (const answer of resume(log, state(), frame)) send(socket, answer);
        return this.#sockets.save(socket, { ...this.#sockets.stateOf(socket), toldClosed: isClosed(state()) });
      case "batch":
        return send(socket, receiveBatch(log, state(), frame));
      case "ready":
        for (const missed of reconcile(log, state(), frame)) send(socket, missed);
        this.#sockets.save(socket, { ...this.#sockets.stateOf(socket), ready: true });
        this.#instruct(socket, []);
        return this.#listener.onReady();
      case "call":
        return this.#listener.onCall(frame);
      case "parcel":
        return this.#listener.onParcel(frame.parcel);
      case "diff":
        return this.#listener.onDiff(frame.diff);
    }
  }

  /** Sends the daemon the orders that follow from these events, and tells it if the run has gained or lost viewers. */
  update(events: RunEvent[] = []): void {
    for (const socket of this.#sockets.open()) this.#guard.use(socket, () => this.#instruct(socket, events));
  }

  reply(frame: Reply): void {
    for (const socket of this.#sockets.open()) this.#guard.use(socket, () => send(socket, frame));
  }

  #instruct(socket: WebSocket, events: RunEvent[]): void {
    const run = this.#run.state();
    const linkState = this.#sockets.stateOf(socket);
    if (isClosed(run)) return this.#tellClosed(socket, linkState);
    const watched = this.#listener.isWatched();
    if (watched !== linkState.watched) send(socket, { type: "pace", watched });
    const { orders, sent } = ordersDue(this.#run.log, run, linkState, events, this.#listener.mcpToken);
    for (const order of orders) {
      if (order.type !== "prompt") send(socket, order);
      else {
        this.#gate
          .pass(order.turnId, events, () => this.#sendPrompt(socket, order))
          .catch((error) => closeOnFailure(socket, error, { runId: run.origin.id }));
      }
    }
    this.#sockets.save(socket, { ...linkState, watched, sent });
  }

  /** A long prompt goes ahead of its order in pieces. */
  #sendPrompt(socket: WebSocket, order: Extract<RunDown, { type: "prompt" }>): void {
    const pieces = order.storedPrompt ? this.#run.store.prompts.pieces(order.storedPrompt) : [];
    for (const json of pieces) send(socket, { type: "prompt_part", json });
    send(socket, order);
  }

  /** The daemon stops its agent, sends what is left and ends the link itself. */
  #tellClosed(socket: WebSocket, linkState: LinkSocketState): void {
    if (linkState.toldClosed) return;
    send(socket, STOP_CLOSED);
    this.#sockets.save(socket, { ...linkState, toldClosed: true });
  }
}

function send(socket: WebSocket, frame: RunDown): void {
  sendText(socket, JSON.stringify(frame));
}
