/** Keeps a run within its budget, and has it wait out its account's usage limit. */

import { accept, type Result, refuse } from "../../wire/errors.ts";
import type { DataOf, EventBody, Failure } from "../../wire/events.ts";
import type { BudgetKind } from "../../wire/spending.ts";
import { budgetFailure, changedBudget, checkBudget } from "../budgets.ts";
import { type Decision, type DecisionContext, type LimitCommand, SYSTEM } from "./commands.ts";
import { cancelInteractions, endTurn, holdAfterFailure } from "./endings.ts";
import { isClosed } from "./phase.ts";
import { spentBy } from "./spending.ts";
import { type OpenTurn, type RunState, turnsThatAre } from "./state.ts";

/** The provider's clock may be a little behind the service's. */
const AFTER_RESET_MS = 30_000;
const GO_ON = "The usage limit has reset. Go on with the last request from where you stopped.";

export function changeLimits(
  run: RunState,
  { budget: change, waitForQuota = run.waitForQuota, by }: LimitCommand,
): Decision {
  if (isClosed(run)) return refuse("run_closed", "This run is closed. Start a new run to go on.");
  const checked = checkBudget(
    run.origin.spec.launcher,
    change,
    run.lastStopReason === "end_turn" ? unreported(run) : [],
  );
  if (!checked.ok) return checked;
  return accept([{ type: "limits.changed", data: { budget: changedBudget(run.budget, change), waitForQuota, by } }]);
}

function unreported({ usage }: RunState): BudgetKind[] {
  return [
    ...(usage.cost ? [] : ["cost" as const]),
    ...(usage.inputTokens + usage.outputTokens > 0 ? [] : ["tokens" as const]),
  ];
}

/** For a run whose first turn ends well, which shows what its agent reports. */
export function unenforcedBudget(run: RunState, turnId: string): EventBody[] {
  const kinds = run.lastStopReason === "end_turn" ? [] : unreported(run).filter((kind) => run.budget?.[kind]);
  return kinds.map((kind) => {
    const message = `The agent has reported no ${kind}, so that budget cannot stop it. Give it a budget of seconds.`;
    return { type: "notice", turnId, data: { severity: "warning", code: "budget_unenforced", message } };
  });
}

function spentFailure(run: RunState, now: string): Failure | undefined {
  return run.budget && budgetFailure(run.origin.id, run.budget, spentBy(run, now));
}

export function checkUnspent(run: RunState, now: string): Result<void> {
  const failure = spentFailure(run, now);
  return failure ? refuse("budget_spent", failure.message) : accept(undefined);
}

function workToStop(run: RunState): { turns: OpenTurn[]; taskIds: string[] } {
  return {
    turns: turnsThatAre("running", run).filter((turn) => !turn.cancelRequestedAt),
    // A command in the background, such as a dev server, spends nothing.
    taskIds: run.background.flatMap(({ id, kind, cancelRequested }) =>
      kind === "agent" && !cancelRequested ? id : [],
    ),
  };
}

/** When a time budget will be spent, or a wait for the quota is over. In epoch milliseconds, or infinity. */
export function limitDeadline(run: RunState): number {
  const { budget, workingSince, workedMs } = run;
  const resumptions = run.turns.flatMap(({ hold }) => (hold?.until ? Date.parse(hold.until) : []));
  const { turns, taskIds } = workToStop(run);
  const isTimed = budget?.seconds && workingSince && turns.length + taskIds.length > 0;
  const spentAt = isTimed ? [Date.parse(workingSince) + Math.ceil((budget.seconds ?? 0) * 1000) - workedMs] : [];
  return Math.min(...resumptions, ...spentAt);
}

/** The events that the run's limits call for as things stand. The log asks after every command. */
export function enforceLimits(run: RunState, context: DecisionContext): EventBody[] {
  if (!run.budget && !run.waitForQuota && !run.turns.some(({ hold }) => hold?.reason)) return [];
  const failure = spentFailure(run, context.now);
  if (failure) return stopWork(run, failure, context);
  const isDue = ({ hold }: OpenTurn): boolean =>
    hold?.reason === "budget" || (hold?.until !== undefined && hold.until <= context.now);
  const released = run.turns.filter(isDue);
  return released.length > 0
    ? released.map(({ id }) => ({ type: "turn.released", turnId: id, data: { by: SYSTEM } }))
    : waitForReset(run, context.now);
}

function cancelWork(run: RunState, turns: OpenTurn[], ids: string[], error: Failure): EventBody[] {
  const events = turns.map(
    ({ id }): EventBody => ({ type: "turn.cancel_requested", turnId: id, data: { by: SYSTEM, error } }),
  );
  if (ids.length > 0) events.push({ type: "background.cancel_requested", data: { ids, by: SYSTEM } });
  if (ids.length > 0 && turns.length === 0) events.push({ type: "notice", data: { severity: "error", ...error } });
  if (turns.length + ids.length > 0) events.push(...cancelInteractions(run.pending, SYSTEM));
  return events;
}

function stopWork(run: RunState, error: Failure, { linked }: DecisionContext): EventBody[] {
  const { turns, taskIds } = workToStop(run);
  const waiting = run.turns.filter(({ status, hold }) => status === "queued" || hold?.reason === "quota");
  // A larger budget does not finish a turn that was cut, so what was queued behind one needs more than that to go on.
  const afterCut = turns.length > 0 ? holdAfterFailure(waiting) : [];
  const forBudget = waiting.map(({ id }): EventBody => ({ type: "turn.held", turnId: id, data: { reason: "budget" } }));
  const events = [...cancelWork(run, turns, taskIds, error), ...(afterCut.length > 0 ? afterCut : forBudget)];
  // As with a person's cancel, a turn whose computer cannot be told ends now.
  if (turns.length > 0 && !linked())
    events.push(...turns.flatMap(({ id }) => endTurn(run, id, { stopReason: "error", error })));
  return events;
}

const EXTRA_USAGE: Failure = {
  code: "rate_limited",
  message:
    "The account's usage limit is reached. This run is set to wait for the reset, and not to pay for extra usage.",
};

/** A run that waits out usage limits also stops where its provider would go on and bill for it. */
export function stopAtExtraUsage(run: RunState): EventBody[] {
  const { turns, taskIds } = workToStop(run);
  return run.waitForQuota ? cancelWork(run, turns, taskIds, EXTRA_USAGE) : [];
}

/** Undefined unless the run is set to wait for its quota, and the agent has named a reset that is still to come. */
function awaitedReset({ waitForQuota, quotaResetsAt }: RunState, now: string): number | undefined {
  const reset = waitForQuota && quotaResetsAt ? Date.parse(quotaResetsAt) : 0;
  return reset > Date.parse(now) ? reset : undefined;
}

/** Whether the run will take up the work of a turn that ends in this way. */
export function waitsOutQuota(run: RunState, { error }: DataOf<"turn.ended">, now: string): boolean {
  return error?.code === "rate_limited" && awaitedReset(run, now) !== undefined;
}

/** Queues a prompt that takes the work up again, and holds it with the rest of the queue until the limit resets. */
function waitForReset(run: RunState, now: string): EventBody[] {
  const cut = run.cutByQuota;
  const reset = awaitedReset(run, now);
  if (!reset || !cut || isClosed(run) || turnsThatAre("running", run).length > 0) return [];
  const turnId = `turn_resumed_${run.lastSeq}`;
  const data = { reason: "quota", until: new Date(reset + AFTER_RESET_MS).toISOString() } as const;
  // It carries the sender's token, so that their access is checked again before the agent gets it.
  const by = { ...cut.by, ...SYSTEM };
  // A prompt that was held before that turn was sent goes on waiting for a person.
  const waiting = run.turns.filter(({ seq, status }) => status === "queued" || seq > cut.seq);
  return [
    { type: "turn.requested", turnId, data: { prompt: [{ type: "text", text: GO_ON }], by, resumes: true } },
    ...[turnId, ...waiting.map(({ id }) => id)].map((id): EventBody => ({ type: "turn.held", turnId: id, data })),
  ];
}
