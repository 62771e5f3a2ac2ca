/** What a budget can count for an agent, and the words for one. */
import { accept, type Result, refuse } from "../wire/errors.ts";
import type { Failure } from "../wire/events.ts";
import { type Budget, type BudgetChange, BudgetKind, type Spent } from "../wire/spending.ts";

/** What these launchers are known never to report. Of any other, only its first turn tells. */
const UNREPORTED = new Map<string, BudgetKind[]>([
  ["codex", ["cost"]],
  ["codex-acp", ["cost"]],
  ["shell", ["cost", "tokens"]],
]);

/** Refuses a budget that could never be spent, since it would seem to protect and would not. */
export function checkBudget(
  launcher: string,
  budget: BudgetChange | undefined,
  alsoUnreported: BudgetKind[] = [],
): Result<void> {
  const unreported = [...(UNREPORTED.get(launcher) ?? []), ...alsoUnreported];
  const useless = unreported.find((kind) => budget?.[kind]);
  if (!useless) return accept(undefined);
  const others = BudgetKind.options.filter((kind) => !unreported.includes(kind)).join(" or ");
  return refuse(
    "invalid_request",
    `budget.${useless}: ${launcher} reports no ${useless}. Give a budget of ${others} instead.`,
  );
}

/** A fork keeps its source's budget. With an agent that cannot be held to it, it is refused and not left without one. */
export function keptBudget(launcher: string, budget: Budget | undefined): Result<Budget | undefined> {
  const useless = UNREPORTED.get(launcher)?.find((kind) => budget?.[kind]);
  if (!useless) return accept(budget);
  return refuse(
    "invalid_request",
    `A fork keeps the run's budget, but ${launcher} reports no ${useless}. Give the fork another budget, such as --budget seconds=1800, or change the run's.`,
  );
}

/** Undefined where no part of it is left. */
export function changedBudget(budget: Budget | undefined, change: BudgetChange | undefined): Budget | undefined {
  const parts = BudgetKind.options.flatMap((kind) => {
    const amount = change === null || change?.[kind] === null ? undefined : (change?.[kind] ?? budget?.[kind]);
    return amount ? [[kind, amount]] : [];
  });
  return parts.length > 0 ? Object.fromEntries(parts) : undefined;
}

/** The first part of the budget that is spent, if any is. */
export function spentKind(budget: Budget, { tokens, cost, workedMs }: Spent): BudgetKind | undefined {
  const amounts = { tokens, cost: cost?.amount ?? 0, seconds: workedMs / 1000 };
  return BudgetKind.options.find((kind) => amounts[kind] >= (budget[kind] ?? Number.POSITIVE_INFINITY));
}

/** The error with which the service or the computer stops a run's work, once its budget is spent. */
export function budgetFailure(runId: string, budget: Budget, spent: Spent): Failure | undefined {
  const kind = spentKind(budget, spent);
  if (!kind) return undefined;
  const amount = describeAmount(kind, budget[kind] ?? 0, spent.cost?.currency);
  const fix = `To go on, raise it in the console, or with: runhold budget ${runId} --${kind} N`;
  return { code: "budget_spent", message: `The run has spent its budget of ${amount}. ${fix}` };
}

/** Such as "20,000 tokens", "2.50 USD" or "90 seconds". */
export function describeAmount(kind: BudgetKind, amount: number, currency = "in cost"): string {
  return kind === "cost"
    ? `${amount.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 6 })} ${currency}`
    : `${amount.toLocaleString("en", { maximumFractionDigits: 1 })} ${amount === 1 ? kind.slice(0, -1) : kind}`;
}

export function describeBudget(budget: Budget, currency?: string): string {
  return BudgetKind.options
    .flatMap((kind) => (budget[kind] ? describeAmount(kind, budget[kind], currency) : []))
    .join(", ");
}
