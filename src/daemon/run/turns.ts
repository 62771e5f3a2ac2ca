import type { PromptBlock } from "../../wire/content.ts";
import type { Failure, Report, ReportOf } from "../../wire/events.ts";
import type { CancelTimer, Clock } from "../clock.ts";
import type { AgentSession } from "../drivers/driver.ts";
import type { ReportOutbox } from "../link/outbox.ts";
import type { Recorder } from "../record/recorder.ts";

type TurnEnding = ReportOf<"turn.ended">["data"];

interface OrderedTurn {
  id: string;
  prompt: PromptBlock[];
  /** Whether `turn.started` has been recorded. */
  started: boolean;
}

interface ActiveTurn extends OrderedTurn {
  /** Turns that were steered into this one, and end with it. */
  joined: OrderedTurn[];
  /** Settles once the agent has the prompt, and has taken or declined each steered one. */
  delivered: Promise<void>;
  phase: "storing" | "prompted" | "over";
  cancelDeadline?: CancelTimer;
}

export interface TurnRunnerOptions {
  clock: Clock;
  outbox: ReportOutbox;
  recorder: Recorder;
  cancelGraceMs: number;
  /** Undefined means that the attempt is ending, and its end will account for the turn. */
  explain(error: unknown): Failure | undefined;
  onCancel(): void;
  onUnresponsive(): void;
  onChange(): void;
  onEnded(): void;
}

/** Gives an agent its prompts: one at a time, and each at most once. */
export class TurnRunner {
  readonly #options: TurnRunnerOptions;
  readonly #everStarted = new Set<string>();
  #queue: OrderedTurn[] = [];
  #active?: ActiveTurn;
  #session?: AgentSession;
  /** Work that the next prompt must wait for. */
  #holds = 0;

  constructor(options: TurnRunnerOptions) {
    this.#options = options;
  }

  get isBusy(): boolean {
    return this.#active !== undefined || this.#queue.length > 0 || this.#holds > 0;
  }

  get isCancelling(): boolean {
    return this.#active?.cancelDeadline !== undefined;
  }

  get startedIds(): string[] {
    return [...this.#running(), ...this.#queue].filter(({ started }) => started).map(({ id }) => id);
  }

  open(session: AgentSession): void {
    this.#session = session;
    this.#next();
  }

  /** No turn starts or ends after this. */
  close(): void {
    this.#session = undefined;
    this.#active?.cancelDeadline?.();
  }

  holdFor(work: Promise<void>): void {
    this.#holds++;
    void work.finally(() => {
      this.#holds--;
      this.#next();
    });
  }

  prompt(id: string, prompt: PromptBlock[], steer: boolean): void {
    if (this.#everStarted.has(id) || this.#queue.some((turn) => turn.id === id)) return;
    const turn = { id, prompt, started: false };
    if (steer) this.#steer(turn);
    else this.#queue.push(turn);
    this.#next();
  }

  /** The service sends these again if they are still wanted. */
  forgetUnstarted(): void {
    this.#queue = this.#queue.filter(({ started }) => started);
    this.#options.onChange();
  }

  cancel(id: string): void {
    const { clock, cancelGraceMs, outbox, onCancel, onUnresponsive, onChange } = this.#options;
    const queued = this.#queue.find((turn) => turn.id === id);
    this.#queue = this.#queue.filter((turn) => turn !== queued);
    if (queued?.started) outbox.add(ended(queued, { stopReason: "cancelled" }));
    onChange();

    const active = this.#active;
    if (!active || active.cancelDeadline || !this.#running().some((turn) => turn.id === id)) return;
    active.cancelDeadline = clock.after(cancelGraceMs, onUnresponsive);
    // An agent that does not get the request is caught by the deadline.
    if (active.phase === "prompted") this.#session?.cancel().catch(() => {});
    onCancel();
  }

  /** A cancelled turn ends as cancelled, even if its agent had to be stopped. */
  cancelledEndings(): Report[] {
    return this.isCancelling ? this.#running().map((turn) => ended(turn, { stopReason: "cancelled" })) : [];
  }

  #running(): OrderedTurn[] {
    return this.#active ? [this.#active, ...this.#active.joined] : [];
  }

  #next(): void {
    const session = this.#session;
    const turn = session && !this.#active && this.#holds === 0 ? this.#queue.shift() : undefined;
    if (session && turn) void this.#run(turn, session);
    this.#options.onChange();
  }

  #store(turn: OrderedTurn, data: ReportOf<"turn.started">["data"]): Promise<void> {
    if (turn.started) return Promise.resolve();
    turn.started = true;
    this.#everStarted.add(turn.id);
    return this.#options.outbox.commit({ type: "turn.started", turnId: turn.id, data });
  }

  async #run(turn: OrderedTurn, session: AgentSession): Promise<void> {
    const { recorder, outbox, onEnded } = this.#options;
    recorder.beginTurn(turn.id);
    const delivered = this.#store(turn, {});
    const active: ActiveTurn = { ...turn, joined: [], delivered, phase: "storing" };
    this.#active = active;
    const ending = await this.#converse(active, session);
    active.phase = "over";
    await active.delivered.catch(() => {});
    if (!ending || !this.#session) return;

    active.cancelDeadline?.();
    recorder.endTurn();
    outbox.add(...this.#running().map((each) => ended(each, this.isCancelling ? { stopReason: "cancelled" } : ending)));
    this.#active = undefined;
    onEnded();
    this.#next();
  }

  async #converse(active: ActiveTurn, session: AgentSession): Promise<TurnEnding | undefined> {
    try {
      await active.delivered;
      if (active.cancelDeadline || !this.#session) return { stopReason: "cancelled" };
      active.phase = "prompted";
      return { stopReason: await session.prompt(active.prompt) };
    } catch (cause) {
      const error = this.#options.explain(cause);
      return error && { stopReason: "error", error };
    }
  }

  #steer(turn: OrderedTurn): void {
    const active = this.#active;
    const session = this.#session;
    if (!active || active.phase === "over" || active.cancelDeadline || !session?.steer) return;
    active.joined.push(turn);
    active.delivered = Promise.all([active.delivered, this.#store(turn, { steered: true })])
      .then(() => active.phase === "prompted" && !active.cancelDeadline && session.steer?.(turn.prompt))
      .then((taken) => {
        if (taken || active.cancelDeadline) return;
        active.joined = active.joined.filter((each) => each !== turn);
        this.#queue.push(turn);
      })
      // The agent may have got the prompt, so it is not sent again.
      .catch((cause) => {
        const error = this.#options.explain(cause);
        if (!error) return;
        active.joined = active.joined.filter((each) => each !== turn);
        this.#options.outbox.add(ended(turn, { stopReason: "error", error }));
      });
  }
}

function ended(turn: OrderedTurn, data: TurnEnding): Report {
  return { type: "turn.ended", turnId: turn.id, data };
}
