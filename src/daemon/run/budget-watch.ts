import { budgetFailure } from "../../domain/budgets.ts";
import { spentAfter } from "../../domain/run/spending.ts";
import type { Failure, Report } from "../../wire/events.ts";
import type { Budget, Spent } from "../../wire/spending.ts";
import type { CancelTimer, Clock } from "../shared/clock.ts";

/** A timer cannot wait for the longest budget in one go. */
const LONGEST_WAIT_MS = 24 * 60 * 60_000;

export interface BudgetWatchOptions {
  runId: string;
  clock: Clock;
  /** By the run's earlier attempts. */
  spent: Spent;
  report(report: Report): void;
  /** Stops every turn and sub-agent. It is called again for work that begins later. */
  stopWork(error: Failure): void;
}

/** Keeps an attempt within its run's budget, whether or not the service can be reached. */
export class BudgetWatch {
  readonly #options: BudgetWatchOptions;
  #budget: Budget = {};
  /** Its time is that up to `workingSince`. */
  #spent: Spent;
  #workingSince?: number;
  #cancelTimer?: CancelTimer;

  constructor(options: BudgetWatchOptions) {
    this.#options = options;
    this.#spent = options.spent;
  }

  get limitsCost(): boolean {
    return this.#budget.cost !== undefined;
  }

  setBudget(budget: Budget): void {
    this.#budget = budget;
    this.#enforce();
  }

  /** Whether the agent has a turn or a sub-agent that is not being stopped, and waits for nobody's answer. */
  setWorking(isWorking: boolean): void {
    if (isWorking === (this.#workingSince !== undefined)) return;
    this.#spent = this.#spentNow();
    this.#workingSince = isWorking ? this.#options.clock.now() : undefined;
    this.#enforce();
  }

  /** Takes each report as it is spooled, so that this count and the log's agree. */
  count({ type, data }: Report): void {
    if (type === "attempt.started" && data.context !== "resumed") this.#spent = { ...this.#spent, sessionCost: 0 };
    if (type !== "usage.updated") return;
    this.#spent = spentAfter(this.#spent, data);
    this.#enforce();
  }

  #spentNow(): Spent {
    const now = this.#options.clock.now();
    return { ...this.#spent, workedMs: this.#spent.workedMs + now - (this.#workingSince ?? now) };
  }

  #enforce(): void {
    const { runId, clock, report, stopWork } = this.#options;
    this.#cancelTimer?.();
    const spent = this.#spentNow();
    const isWorking = this.#workingSince !== undefined;
    const leftMs = (this.#budget.seconds ?? Number.POSITIVE_INFINITY) * 1000 - spent.workedMs;
    const failure = budgetFailure(runId, this.#budget, spent);
    if (failure) {
      if (isWorking && leftMs <= 0) report({ type: "usage.updated", data: { workedMs: Math.ceil(spent.workedMs) } });
      stopWork(failure);
    } else if (isWorking && this.#budget.seconds) {
      this.#cancelTimer = clock.after(Math.min(Math.ceil(leftMs), LONGEST_WAIT_MS), () => this.#enforce());
    }
  }
}
