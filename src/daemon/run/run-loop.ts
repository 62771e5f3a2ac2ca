import type { Workspace } from "../../wire/events.ts";
import { parseFrame } from "../../wire/json.ts";
import { type Launch, type Ready, RunDown, type RunUp } from "../../wire/link.ts";
import type { Diff } from "../../wire/runs.ts";
import { ClientCalls } from "../link/client-calls.ts";
import { ReportOutbox } from "../link/outbox.ts";
import { lastReportOf, type Spool } from "../link/spool.ts";
import { Attempt } from "./attempt.ts";
import { daemonLost, daemonStopped } from "./endings.ts";
import type { DaemonServices } from "./services.ts";

export interface RunLoopOptions {
  runId: string;
  /** The spool that an earlier daemon left, with reports that the service has not stored. */
  leftover?: Spool;
  send(frame: string): void;
  /** The agent may have changed files. */
  onWorked(workspace: Workspace): void;
  /** The run has no agent, and the service has stored all that it reported. */
  onSettled(): void;
}

const HOLDING_NOTHING: Omit<Ready, "type"> = { attempt: null, turnIds: [], interactionIds: [] };

/** The computer's end of one run's socket: it obeys the service's orders, and reports through the spool. */
export class RunLoop {
  readonly #services: DaemonServices;
  readonly #options: RunLoopOptions;
  readonly #calls = new ClientCalls();
  #lastAttempt = 0;
  #attempt?: Attempt;
  #outbox?: ReportOutbox;
  /** Settles once every agent before the current one is gone. */
  #retired?: Promise<void>;
  #socket: "down" | "catching_up" | "ready" = "down";
  #watched = true;
  #unsentDiff?: Diff;
  #closing = false;

  constructor(services: DaemonServices, options: RunLoopOptions) {
    this.#services = services;
    this.#options = options;
    const { leftover } = options;
    if (!leftover) return;
    const outbox = this.#openOutbox(leftover);
    const data = { attempt: leftover.attempt, ...daemonLost(services.name) };
    if (lastReportOf(leftover)?.type !== "attempt.ended") outbox.add({ type: "attempt.ended", data });
  }

  get hasAgent(): boolean {
    return this.#attempt?.holding !== undefined;
  }

  get isConnected(): boolean {
    return this.#socket !== "down";
  }

  get isSettled(): boolean {
    return this.#outbox === undefined;
  }

  opened(): void {
    this.dropped();
    this.#socket = "catching_up";
    const holding = this.#attempt?.holding ?? HOLDING_NOTHING;
    this.#outbox?.flush();
    if (this.#outbox) this.#outbox.sender.connect(() => this.#sayReady(holding));
    else this.#sayReady(holding);
  }

  dropped(): void {
    this.#socket = "down";
    this.#outbox?.sender.disconnect();
    this.#calls.disconnect();
    this.#attempt?.forgetUnstarted();
  }

  receive(text: string): void {
    const parsed = parseFrame(RunDown, text);
    if (parsed.ok) this.#take(parsed.value);
    else this.#log(`Ignored a frame that this version cannot read: ${parsed.refusal.message}`);
  }

  /** Only the latest diff matters, so it waits in memory for a socket. */
  offerDiff(diff: Diff): void {
    this.#unsentDiff = this.#socket === "ready" ? undefined : diff;
    if (this.#socket === "ready") this.#send({ type: "diff", diff });
  }

  /** Stops the agent because the daemon is stopping. What is spooled goes on being sent. */
  async stopAgent(): Promise<void> {
    this.#closing = true;
    await Promise.all([this.#retired, this.#attempt?.stop(daemonStopped(this.#services.name))]);
  }

  /** Leaves the spool for the next daemon. */
  close(): void {
    this.dropped();
    this.#outbox?.close();
  }

  /** The run is over for good: its agent is stopped and its spool dropped. */
  async discard(): Promise<void> {
    this.#closing = true;
    this.dropped();
    this.#retire();
    await this.#retired;
  }

  #take(frame: RunDown): void {
    switch (frame.type) {
      case "start":
        this.#start(frame.attempt, frame.launch);
        break;
      case "ack":
      case "gap":
      case "fenced":
        this.#settle(frame);
        break;
      case "pace":
        this.#watched = frame.watched;
        this.#outbox?.flush();
        break;
      case "reply":
        this.#calls.settle(frame);
        break;
      case "rejected":
        this.#log(`The service could not read a frame: ${frame.message}`);
        break;
      case "prompt":
      case "cancel":
      case "stop_background":
      case "answer":
      case "configure":
        this.#attempt?.obey(frame);
        break;
      default:
        frame satisfies never;
    }
  }

  #start(number: number, launch: Launch): void {
    if (number <= this.#lastAttempt || this.#closing) return;
    this.#retire();
    const { runId, onWorked } = this.#options;
    const outbox = this.#openOutbox(this.#services.createSpool(runId, number));
    outbox.sender.connect(() => {});
    this.#attempt = new Attempt(this.#services, {
      runId,
      launch,
      outbox,
      onWorked,
      previous: this.#retired,
      callClient: (method, params) => {
        // The service finds the editor by the running turn, so it must have heard of that turn.
        outbox.flush();
        return this.#calls.call(method, params);
      },
    });
  }

  #settle(frame: Extract<RunDown, { type: "ack" | "gap" | "fenced" }>): void {
    const outbox = this.#outbox;
    if (frame.attempt !== outbox?.spool.attempt) return;
    // If the service asks again for reports that it acknowledged, it has lost data. The spool has too, so the
    // attempt ends.
    const isOver = frame.type === "fenced" || (frame.type === "gap" && frame.position < outbox.spool.start);
    if (!isOver) outbox.settle(frame.type, frame.position);
    if (!isOver && (this.hasAgent || !outbox.isEmpty)) return;
    this.#retire();
    if (this.#socket === "catching_up" || (isOver && frame.type === "gap")) this.#sayReady(HOLDING_NOTHING);
    this.#options.onSettled();
  }

  #retire(): void {
    this.#outbox?.close();
    this.#outbox?.spool.remove();
    this.#outbox = undefined;
    const stopped = this.#attempt?.stop({ reason: "closed" });
    this.#retired = Promise.all([this.#retired, stopped]).then(() => {});
    this.#attempt = undefined;
  }

  #openOutbox(spool: Spool): ReportOutbox {
    this.#lastAttempt = spool.attempt;
    this.#outbox = new ReportOutbox(spool, {
      clock: this.#services.clock,
      spoolBytes: this.#services.tuning.spoolBytes,
      send: this.#options.send,
      isWatched: () => this.#watched,
      log: (line) => this.#log(line),
    });
    return this.#outbox;
  }

  #sayReady(holding: Omit<Ready, "type">): void {
    this.#socket = "ready";
    this.#send({ type: "ready", ...holding });
    this.#calls.connect((frame) => this.#send(frame));
    if (this.#unsentDiff) this.offerDiff(this.#unsentDiff);
  }

  #send(frame: RunUp): void {
    this.#options.send(JSON.stringify(frame));
  }

  #log(line: string): void {
    this.#services.log(`Run ${this.#options.runId}: ${line}`);
  }
}
