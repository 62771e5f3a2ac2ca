import type { Report } from "../../wire/events.ts";
import { KiB, MiB } from "../../wire/limits.ts";
import type { CancelTimer, Clock } from "../shared/clock.ts";
import { BatchDraft } from "./draft.ts";
import { Sender } from "./sender.ts";
import type { Spool } from "./spool.ts";

const ON_DISK_WITHIN_MS = 100;
/** Less than `ON_DISK_WITHIN_MS`, in case the timer is late. */
const WRITE_WITHIN_MS = 80;
/** The most that one run holds in memory while its disk takes no writes. Past it, the agent is paused. */
const MEMORY_BYTES = 16 * MiB;
const FULL_BATCH_BYTES = 256 * KiB;
const NEVER = Number.NEGATIVE_INFINITY;

export interface ReportOutboxOptions {
  clock: Clock;
  /** Past this, the agent is paused. */
  spoolBytes: number;
  /** How far apart the batches of watched output are, unless the service is congested. */
  textDelayMs: number;
  send(frame: string): void;
  isWatched(): boolean;
  /** The disk has stopped taking writes for this reason, or with undefined, takes them again. */
  onWriteFailure(cause: string | undefined): void;
}

function isStreaming({ type, data }: Report): boolean {
  return type === "message.delta" || type === "diagnostic" || (type === "tool.update" && "appendedText" in data);
}

/** Decides when an attempt's reports are written to its spool, and when they are sent. */
export class ReportOutbox {
  readonly sender: Sender;
  readonly #options: ReportOutboxOptions;
  #draft = new BatchDraft();
  /** What has been added since the sender was last told to send. */
  #unsent = { urgent: false, streaming: false, bytes: 0 };
  #streamedAt = NEVER;
  #flushIsNear = false;
  #cancelTimer?: CancelTimer;
  #writeFailure?: string;
  #closed = false;
  #waiting: (() => void)[] = [];

  constructor(
    readonly spool: Spool,
    options: ReportOutboxOptions,
  ) {
    this.#options = options;
    this.sender = new Sender(spool, options.clock, options.send);
  }

  get isEmpty(): boolean {
    return this.#draft.size === 0 && this.spool.start === this.spool.end;
  }

  /** Reports that are added in one call are stored together or not at all. */
  add(...reports: Report[]): void {
    if (this.#closed) return;
    for (const report of reports) {
      this.#draft.add(report);
      if (isStreaming(report)) this.#unsent.streaming = true;
      else this.#unsent.urgent = true;
    }

    if (this.#draft.size >= FULL_BATCH_BYTES) this.flush();
    else this.#schedule();
  }

  /**
   * Resolves once the report would outlive a power cut: it is synced to disk, or else the service has stored it.
   * The first streaming output after it is sent without delay.
   */
  async commit(report: Report): Promise<void> {
    this.add(report);
    this.flush();
    const { end } = this.spool;
    this.#streamedAt = NEVER;
    if (this.#closed || (await this.spool.sync())) return;
    while (!this.#closed && this.spool.start < end) await this.#change();
  }

  /** Resolves once there is room for more of an agent's output. */
  async room(): Promise<void> {
    const { spoolBytes } = this.#options;
    const limit = (): number => (this.#writeFailure ? Math.min(MEMORY_BYTES, spoolBytes) : spoolBytes);
    while (!this.#closed && this.spool.bytes >= limit()) await this.#change();
  }

  /** Writes what has been added to the spool, and sends it if it is urgent or the send interval has passed. */
  flush(): void {
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
    if (this.#closed) return;
    this.#write();
    const { urgent, streaming, bytes } = this.#unsent;
    const opensTurn = streaming && this.#streamedAt === NEVER;
    const cannotWait = urgent || opensTurn || bytes >= FULL_BATCH_BYTES;
    if (cannotWait || (streaming && this.#untilDue() <= 0)) {
      // Each batch is a billed row, so any batch starts the interval again. Only a turn's first output never waits.
      if (streaming || this.#streamedAt !== NEVER) this.#streamedAt = this.#options.clock.now();
      this.#unsent = { urgent: false, streaming: false, bytes: 0 };
      if (cannotWait) this.sender.sendAll();
      else this.sender.sendInTurn();
    } else if (streaming) {
      this.#schedule();
    }
  }

  /** Takes in the service's answer to a batch. */
  takeReceipt(answer: "ack" | "gap", position: number): void {
    if (answer === "ack") this.sender.acknowledge(position);
    else this.sender.rewind(position);
    this.#wake();
  }

  close(): void {
    this.flush();
    this.#cancelTimer?.();
    this.#closed = true;
    this.sender.disconnect();
    this.spool.close();
    this.#wake();
  }

  #untilDue(): number {
    const { clock, isWatched, textDelayMs } = this.#options;
    return this.#streamedAt + this.sender.pace.intervalMs(isWatched(), textDelayMs) - clock.now();
  }

  #schedule(): void {
    if (this.#flushIsNear || (this.#cancelTimer && !this.#unsent.urgent)) return;
    const { clock } = this.#options;
    const wait = this.#unsent.urgent ? 0 : this.#untilDue();
    if (wait > 0) {
      this.#cancelTimer = clock.after(wait <= ON_DISK_WITHIN_MS ? wait : WRITE_WITHIN_MS, () => this.flush());
      return;
    }
    this.#flushIsNear = true;
    clock.soon(() => {
      this.#flushIsNear = false;
      this.flush();
    });
  }

  #write(): void {
    if (this.#draft.size === 0) return;
    this.spool.append(this.#draft.toRecord());
    this.#unsent.bytes += this.#draft.size;
    this.#draft = new BatchDraft();
    const { writeFailure } = this.spool;
    if (Boolean(writeFailure) === Boolean(this.#writeFailure)) return;
    this.#writeFailure = writeFailure;
    this.#options.onWriteFailure(writeFailure);
    this.#wake();
  }

  #change(): Promise<void> {
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  #wake(): void {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }
}
