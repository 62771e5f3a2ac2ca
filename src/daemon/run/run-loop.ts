import * as z from "zod";
import { PromptBlock } from "../../wire/content.ts";
import { linkMethods } from "../../wire/daemon-api.ts";
import { parseFrame } from "../../wire/json.ts";
import { type Launch, type Ready, RunDown, type RunUp } from "../../wire/link.ts";
import { type Call, Peer } from "../../wire/peer.ts";
import type { Journal } from "../link/journal.ts";
import { ReportOutbox } from "../link/outbox.ts";
import { lastReportOf, type Spool } from "../link/spool.ts";
import { Attempt } from "./attempt.ts";
import { type AttemptEnding, daemonLost, faulted } from "./endings.ts";
import type { DaemonServices } from "./services.ts";

export type LatestFrame = Extract<RunUp, { type: "diff" | "parcel" }>;

export interface RunLoopOptions {
  runId: string;

  send(frame: string): void;
  /** The agent may have changed files. */
  onWorked(): void;
  /** The run has no agent, and the service has stored all that it reported. */
  onSettled(): void;
  /** The service has said that the run is closed. Once it is settled, there is nothing more to do for it. */
  onClosed(): void;
}

const Prompt = z.array(PromptBlock);

const EDITOR_OFFLINE = {
  code: "client_unavailable",
  message: "The editor cannot be reached, because this computer has lost its connection. Try again shortly.",
};

const HOLDING_NOTHING: Omit<Ready, "type"> = { attempt: null, turnIds: [], interactionIds: [] };

/** The computer's end of one run's socket: it obeys the service's orders, and reports through the spool. */
export class RunLoop {
  readonly #services: DaemonServices;
  readonly #options: RunLoopOptions;
  readonly #run = new Peer(linkMethods, (call) => this.#sendCall(call), EDITOR_OFFLINE);
  readonly #journal: Journal;
  /** The pieces of a long prompt, until its order comes. */
  #promptParts: string[] = [];
  #lastAttempt = 0;
  #attempt?: Attempt;
  #outbox?: ReportOutbox;
  /** Settles once every agent before the current one is gone. */
  #retired?: Promise<void>;
  #socket: "down" | "catching_up" | "ready" = "down";
  #watched = true;
  readonly #unsent = new Map<string, LatestFrame>();
  #closing = false;

  constructor(services: DaemonServices, options: RunLoopOptions) {
    this.#services = services;
    this.#options = options;
    this.#journal = services.openJournal(options.runId);
    const leftover = services.findSpool(options.runId);
    if (!leftover) return;
    const outbox = this.#openOutbox(leftover);
    const data = { attempt: leftover.attempt, ...daemonLost(services.name) };
    if (lastReportOf(leftover)?.type !== "attempt.ended") outbox.add({ type: "attempt.ended", data });
  }

  get hasAgent(): boolean {
    return this.#attempt?.holding !== undefined;
  }

  get isAdvancing(): boolean {
    return this.#attempt?.isAdvancing ?? false;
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
    const { attempt = this.#journal.endedAttempt + 1, start: position = 0 } = this.#outbox?.spool ?? {};
    this.#send({ type: "resume", attempt, position, hasSpool: this.#outbox !== undefined });
    if (this.#outbox) this.#outbox.sender.connect(() => this.#sayReady(holding));
    else this.#sayReady(holding);
  }

  dropped(): void {
    this.#socket = "down";
    this.#outbox?.sender.disconnect();
    this.#run.dropped();
    this.#promptParts = [];
    this.#attempt?.forgetUnstarted();
  }

  receive(text: string): void {
    const parsed = parseFrame(RunDown, text);
    if (parsed.ok) this.#take(parsed.value);
    else this.#log(`Ignored a frame that this version cannot read: ${parsed.refusal.message}`);
  }

  /** Wakes a run that waits for an answer, so that it notices if Cloudflare has lost the alarm for its deadline. */
  nudge(): void {
    if (this.#attempt?.holding?.interactionIds.length) this.#send({ type: "nudge" });
  }

  /** Ends the attempt with an error that gives this cause. The run itself can go on. */
  fail(cause: string): void {
    void this.#attempt?.stop(faulted(this.#services.name, cause));
  }

  /** Only the latest diff and parcel matter, so each waits in memory for a socket. */
  offer(frame: LatestFrame): void {
    if (this.#socket === "ready") this.#send(frame);
    else this.#unsent.set(frame.type, frame);
  }

  /** Stops the agent because the daemon is stopping. What is spooled goes on being sent. */
  async stopAgent(ending: AttemptEnding): Promise<void> {
    this.#closing = true;
    await Promise.all([this.#retired, this.#attempt?.stop(ending)]);
  }

  /** Leaves the spool for the next daemon. */
  close(): void {
    this.dropped();
    const spool = this.#outbox?.spool;
    this.#outbox?.close();
    if (spool?.writeFailure)
      this.#log(`Its unsent output is lost, since the disk took no writes: ${spool.writeFailure}`);
  }

  /** The service wants nothing more of the run: its agent is stopped and its spool dropped. */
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
        this.#takeReceipt(frame);
        break;
      case "pace":
        this.#watched = frame.watched;
        this.#outbox?.flush();
        break;
      case "stop":
        this.#stop(frame);
        break;
      case "prompt_part":
        this.#promptParts.push(frame.json);
        break;
      case "prompt":
        this.#prompt(frame);
        break;
      case "reply":
        this.#run.receive(frame);
        break;
      case "rejected":
        this.#log(`The service could not read a frame: ${frame.message}`);
        break;
      case "budget":
      case "cancel":
      case "hand_over":
      case "stop_background":
      case "answer":
      case "configure":
        this.#attempt?.obey(frame);
        break;
      default:
        frame satisfies never;
    }
  }

  /** Unlike fencing, this keeps the spool, so the service gets all that the agent did. */
  #stop({ reason, error }: Extract<RunDown, { type: "stop" }>): void {
    void this.#attempt?.stop({ reason, error });
    if (reason === "closed") this.#options.onClosed();
  }

  #prompt(order: Extract<RunDown, { type: "prompt" }>): void {
    const parts = this.#promptParts.splice(0).join("");
    this.#attempt?.obey(order.storedPrompt ? { ...order, prompt: Prompt.parse(JSON.parse(parts)) } : order);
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
      journal: this.#journal,
      onWorked,
      previous: this.#retired,
      callRun: this.#run.call,
    });
  }

  #takeReceipt(frame: Extract<RunDown, { type: "ack" | "gap" | "fenced" }>): void {
    const outbox = this.#outbox;
    if (frame.attempt !== outbox?.spool.attempt) return;
    const isOver = frame.type === "fenced";
    if (!isOver) outbox.takeReceipt(frame.type, frame.position);
    if (outbox.spool.isDamaged) this.fail("the file that holds its output was damaged");
    if (!isOver && (this.hasAgent || !outbox.isEmpty)) return;
    this.#journal.noteEnded(frame.attempt);
    this.#retire();
    if (this.#socket === "catching_up") this.#sayReady(HOLDING_NOTHING);
    this.#options.onSettled();
  }

  #retire(): void {
    this.#outbox?.close();
    this.#outbox?.spool.remove();
    this.#services.warn(`spool ${this.#options.runId}`, undefined);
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
      textDelayMs: this.#services.tuning.textDelayMs,
      send: this.#options.send,
      isWatched: () => this.#watched,
      onWriteFailure: (cause) => this.#warnOfDisk(cause),
    });
    return this.#outbox;
  }

  #warnOfDisk(cause: string | undefined): void {
    const { name, warn } = this.#services;
    const risk = "Output is held in memory until the service has it, and is lost if Runhold stops before then.";
    const words = (why: string): string =>
      `Runhold cannot write to its disk on "${name}" (${why}). ${risk} Free some space there, or mend the disk.`;
    warn(`spool ${this.#options.runId}`, cause && words(cause));
    // A reader of the run may not be one who may see the computer's paths, so they get only the error's code.
    const message = words(cause?.split(":")[0] ?? "");
    if (cause) this.#outbox?.add({ type: "notice", data: { severity: "warning", code: "disk_failed", message } });
  }

  #sayReady(holding: Omit<Ready, "type">): void {
    this.#socket = "ready";
    this.#send({ type: "ready", ...holding });
    this.#run.connected();
    for (const frame of this.#unsent.values()) this.#send(frame);
    this.#unsent.clear();
  }

  #sendCall(call: Call): boolean {
    if (this.#socket !== "ready") return false;
    // The service finds the editor by the running turn, so it must have heard of that turn.
    this.#outbox?.flush();
    this.#send(call);
    return true;
  }

  #send(frame: RunUp): void {
    this.#options.send(JSON.stringify(frame));
  }

  #log(line: string): void {
    this.#services.log(`Run ${this.#options.runId}: ${line}`);
  }
}
