/** The words for a run's limits, which the CLI and the console share. */
import type { Cost } from "../../wire/content.ts";
import type { Run } from "../../wire/runs.ts";
import { BudgetKind, type QuotaWindow } from "../../wire/spending.ts";
import { describeAmount } from "../budgets.ts";

/** Two decimals, or as many as it takes for a small cost not to read as none. */
export const COST_DIGITS: Intl.NumberFormatOptions = {
  minimumFractionDigits: 2,
  maximumFractionDigits: 2,
  maximumSignificantDigits: 1,
  roundingPriority: "morePrecision",
};

export function describeCost({ amount, currency }: Cost): string {
  return `${amount.toLocaleString("en", { ...COST_DIGITS, useGrouping: false })} ${currency}`;
}

/** Such as "1,200 of 5,000 tokens", for each part of the budget. */
export function budgetLines({ budget = {}, usage, workedSeconds = 0 }: Run): string[] {
  const spent = {
    tokens: usage.inputTokens + usage.outputTokens,
    cost: usage.cost?.amount,
    seconds: Math.round(workedSeconds),
  };
  return BudgetKind.options.flatMap((kind) => {
    const [limit, used] = [budget[kind], spent[kind]];
    if (!limit) return [];
    const whole = describeAmount(kind, limit, usage.cost?.currency);
    return used === undefined
      ? `${whole}, none reported yet`
      : `${describeAmount(kind, used).split(" ")[0]} of ${whole}`;
  });
}

/** What the agent said of a window that has reset since is no longer true, and is left out. */
export function quotaLines({ quota = [] }: Run, now: number, formatTime: (at: string) => string): string[] {
  const describe = ({ name, usedPercent, resetsAt }: QuotaWindow): string => {
    const left = usedPercent === undefined ? "some" : `${Math.max(0, Math.round(100 - usedPercent))}%`;
    return `${name}: ${left} left${resetsAt ? `, resets ${formatTime(resetsAt)}` : ""}`;
  };
  return quota.filter(({ resetsAt }) => !resetsAt || Date.parse(resetsAt) > now).map(describe);
}
