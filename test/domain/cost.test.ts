import { expect, it } from "vitest";
import { reduce } from "../../src/domain/run/reduce.ts";

/** Each attempt is how it began, and then the totals that its agent gave. */
function costAfter(attempts: [string, ...number[]][]) {
  const events = attempts.flatMap(([context, ...totals], index) => [
    { type: "attempt.started", data: { attempt: index + 1, context } },
    ...totals.map((amount) => ({ type: "usage.updated", data: { cost: { amount, currency: "USD" } } })),
    { type: "attempt.ended", data: { attempt: index + 1, reason: "idle" } },
  ]);
  const log = [{ type: "run.created", data: { spec: {} } }, ...events].map((event, index) => ({
    ...event,
    at: "2030-01-31T09:00:00.000Z",
    seq: index + 1,
  }));
  return log.reduce((run: any, event: any) => reduce(run, event), undefined)!.usage.cost!.amount;
}

it.each([
  { agent: "carries its total on", next: ["resumed", 6, 7], cost: 7 },
  { agent: "resumes but counts afresh", next: ["resumed", 1, 2], cost: 7 },
  { agent: "has lost its session", next: ["lost", 6], cost: 11 },
])("counts each cost once when a restarted agent $agent", ({ next, cost }) => {
  expect(costAfter([["new", 2, 5], next as [string]])).toBe(cost);
});
