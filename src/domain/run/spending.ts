/** What a run has spent, as its log adds up. */
import type { Cost } from "../../wire/content.ts";
import type { EventOf } from "../../wire/events.ts";
import type { Usage } from "../../wire/runs.ts";
import { BudgetKind, type QuotaWindow } from "../../wire/spending.ts";
import { type HourlyUsage, type RunState, statusOf } from "./state.ts";

const MOST_QUOTA_WINDOWS = 10;

export function hourOf(time: string): string {
  return `${time.slice(0, "2030-01-31T09".length)}:00:00.000Z`;
}

export function usageChange(run: RunState, { seq, at, data: report }: EventOf<"usage.updated">): Partial<RunState> {
  const { usage, sessionCost, hourlyUsage } = run;
  // The agent reports a running total. One that is lower than the last means that it has begun counting from zero.
  const counted = report.cost && report.cost.amount >= sessionCost ? sessionCost : 0;
  const add = (before: Pick<Usage, "inputTokens" | "outputTokens" | "cost">): typeof before => ({
    inputTokens: before.inputTokens + (report.inputTokens ?? 0),
    outputTokens: before.outputTokens + (report.outputTokens ?? 0),
    cost: addCost(before.cost, report.cost, counted),
  });
  const last = hourlyUsage.at(-1);
  const isSameHour = last !== undefined && last.hour >= hourOf(at);
  const hour: HourlyUsage = isSameHour
    ? { hour: last.hour, seq, ...add(last) }
    : { hour: hourOf(at), seq, ...add({ inputTokens: 0, outputTokens: 0 }) };
  const hasSpent = report.inputTokens || report.outputTokens || report.cost;
  return {
    usage: {
      ...add(usage),
      contextUsed: report.contextUsed ?? usage.contextUsed,
      contextSize: report.contextSize ?? usage.contextSize,
    },
    sessionCost: report.cost?.amount ?? report.inheritedCost ?? sessionCost,
    hourlyUsage: hasSpent ? [...(isSameHour ? hourlyUsage.slice(0, -1) : hourlyUsage), hour] : hourlyUsage,
    quota: withWindows(run.quota, report.quota),
  };
}

/** An agent that has worked and reported nothing is listed with an unknown cost. A shell has none. */
export function withUnknownUsage(
  { hourlyUsage, origin }: RunState,
  { seq, at, data }: EventOf<"turn.ended">,
): HourlyUsage[] {
  const isSilent = hourlyUsage.length === 0 && data.stopReason === "end_turn" && origin.spec.launcher !== "shell";
  return isSilent ? [{ hour: hourOf(at), seq, inputTokens: 0, outputTokens: 0 }] : hourlyUsage;
}

function addCost(before: Cost | undefined, total: Cost | undefined, counted: number): Cost | undefined {
  return total ? { ...total, amount: (before?.amount ?? 0) - counted + total.amount } : before;
}

function withWindows(known: QuotaWindow[], news: QuotaWindow[] = []): QuotaWindow[] {
  return [...new Map([...known, ...news].map((window) => [window.name, window])).values()].slice(-MOST_QUOTA_WINDOWS);
}

/** The clock of a time budget runs while the run's status is `running`. */
export function withClock(run: RunState, at: string): RunState {
  const isWorking = statusOf(run) === "running";
  if (isWorking === (run.workingSince !== null)) return run;
  return { ...run, workedMs: workedMs(run, at), workingSince: isWorking ? at : null };
}

export function workedMs({ workedMs, workingSince }: RunState, now: string): number {
  return workedMs + (workingSince ? Math.max(0, Date.parse(now) - Date.parse(workingSince)) : 0);
}

/** The first part of the budget that is spent, if any is. */
export function spentPart(run: RunState, now: string): BudgetKind | undefined {
  const { budget, usage } = run;
  if (!budget) return undefined;
  const spent = {
    tokens: usage.inputTokens + usage.outputTokens,
    cost: usage.cost?.amount ?? 0,
    seconds: workedMs(run, now) / 1000,
  };
  return BudgetKind.options.find((kind) => spent[kind] >= (budget[kind] ?? Number.POSITIVE_INFINITY));
}
