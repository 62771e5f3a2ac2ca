import { KiB, MiB } from "../../wire/limits.ts";
import type { Clock } from "../shared/clock.ts";
import { Pace } from "./pace.ts";
import type { Spool } from "./spool.ts";

const BATCH_BYTES = MiB;
const WINDOW_BYTES = 4 * MiB;
const WINDOW_BATCHES = 8;
/** Larger batches are not timed: they are slow because of their size, which is no sign of congestion. */
const TIMED_BYTES = 16 * KiB;

/** The state of one socket. It is reset at each reconnect. */
interface Transfer {
  sent: number;
  unanswered: { to: number; bytes: number; at: number }[];
  rewoundTo?: number;
  /** What was spooled when the socket opened. Nothing later is sent until the service has stored it. */
  backlog?: { end: number; onStored(): void };
}

/** Carries a spool to the service in batches, a window at a time. */
export class Sender {
  /** Reset with each socket, because its route through the network may differ. */
  pace = new Pace();
  readonly #clock: Clock;
  readonly #spool: Spool;
  readonly #send: (frame: string) => void;
  #due: number;
  #dueOnceAnswered = 0;
  #transfer?: Transfer;

  constructor(spool: Spool, clock: Clock, send: (frame: string) => void) {
    this.#clock = clock;
    this.#spool = spool;
    this.#send = send;
    this.#due = spool.end;
  }

  connect(onBacklogStored: () => void): void {
    const { start, end } = this.#spool;
    this.pace = new Pace();
    this.#transfer = { sent: start, unanswered: [], backlog: { end, onStored: onBacklogStored } };
    this.sendAll();
  }

  disconnect(): void {
    this.#transfer = undefined;
  }

  /** Everything spooled so far goes out as soon as the window allows. */
  sendAll(): void {
    this.#due = this.#spool.end;
    this.#pump();
  }

  /**
   * Like `sendAll`, but waits until the batches in flight are acknowledged, so that a slow service gets fewer,
   * larger ones.
   */
  sendInTurn(): void {
    this.#dueOnceAnswered = this.#spool.end;
    this.#pump();
  }

  acknowledge(position: number): void {
    this.#spool.trim(position);
    const transfer = this.#transfer;
    if (!transfer) return;
    const [oldest] = transfer.unanswered;
    if (oldest?.to === position && oldest.bytes < TIMED_BYTES) this.pace.answeredAfter(this.#clock.now() - oldest.at);
    transfer.unanswered = transfer.unanswered.filter(({ to }) => to > position);
    transfer.sent = Math.max(transfer.sent, this.#spool.start);
    this.#pump();
  }

  rewind(position: number): void {
    const transfer = this.#transfer;
    // Every batch in flight gets the same `gap` answer, so only the first of them causes a rewind.
    if (!transfer || transfer.rewoundTo === position) return;
    this.#transfer = { ...transfer, sent: position, unanswered: [], rewoundTo: position };
    this.acknowledge(position);
  }

  #pump(): void {
    const transfer = this.#transfer;
    if (!transfer) return;
    const { backlog } = transfer;
    if (backlog && this.#spool.start >= backlog.end) {
      transfer.backlog = undefined;
      backlog.onStored();
    }
    if (transfer.unanswered.length === 0) this.#due = Math.max(this.#due, this.#dueOnceAnswered);
    const limit = transfer.backlog?.end ?? this.#due;
    while (transfer.sent < limit && hasRoom(transfer)) {
      const from = transfer.sent;
      const { records, to } = this.#spool.read(from, limit, BATCH_BYTES);
      // Records are JSON already, so a batch is put together without parsing them.
      const frame = `{"type":"batch","attempt":${this.#spool.attempt},"from":${from},"to":${to},"reports":[${records.join(",")}]}`;
      transfer.sent = to;
      transfer.unanswered.push({ to, bytes: frame.length, at: this.#clock.now() });
      this.#send(frame);
    }
  }
}

function hasRoom({ unanswered }: Transfer): boolean {
  return unanswered.length < WINDOW_BATCHES && unanswered.reduce((sum, { bytes }) => sum + bytes, 0) < WINDOW_BYTES;
}
