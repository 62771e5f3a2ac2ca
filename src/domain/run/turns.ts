import { accept, type Result, refuse } from "../../wire/errors.ts";
import type { EventBody, Idempotency } from "../../wire/events.ts";
import type { By } from "../../wire/interactions.ts";
import { limits } from "../../wire/limits.ts";
import type { CancelCommand, Decision, DecisionContext, PromptCommand } from "./commands.ts";
import { cancelInteractions, endTurn, withdrawLanding } from "./endings.ts";
import { checkUnspent } from "./limits.ts";
import { isClosed } from "./phase.ts";
import { type RunningTask, type RunState, turnsThatAre } from "./state.ts";

/** A request that comes again changes nothing, unless it is another request under the same key. */
export function repeat(first: Idempotency | undefined, again: Idempotency | undefined): Result<never[]> {
  return first?.fingerprint === again?.fingerprint
    ? accept([])
    : refuse("idempotency_conflict", "That Idempotency-Key was used for a different request. Use a new key.");
}

export function requestTurn(run: RunState, command: PromptCommand, { findTurn, now }: DecisionContext): Decision {
  const { type: _, turnId, otherPrimary, ...request } = command;
  const earlier = findTurn(turnId);
  if (earlier) return repeat(earlier.requested?.data.idempotency, request.idempotency);
  if (isClosed(run)) return refuse("run_closed", "This run is closed. Start a new run to go on.");
  // Any other prompt is held until the budget is raised. An editor would only show that as a turn without end.
  const unspent = request.by.via === "acp" ? checkUnspent(run, now) : undefined;
  if (unspent && !unspent.ok) return unspent;
  if (run.turns.filter(({ status }) => status !== "running").length >= limits.queuedTurns) {
    return refuse("queue_full", `A run queues ${limits.queuedTurns} turns at most. Wait for some, or cancel them.`);
  }
  const events: EventBody[] = [{ type: "turn.requested", turnId, data: request }];
  if (otherPrimary && run.origin.viaPrimary && otherPrimary.id !== run.noticedPrimaryId) {
    const { id: primaryId, message } = otherPrimary;
    events.push({ type: "notice", turnId, data: { severity: "info", code: "primary_changed", message, primaryId } });
  }
  return accept(events);
}

function turnNotFound(turnId: string): Result<never> {
  return refuse("not_found", `This run has no turn "${turnId}".`);
}

/** Puts a held turn back in the queue, with the held turns behind it. Releasing any other turn changes nothing. */
export function release(run: RunState, turnId: string, by: By, { findTurn, now }: DecisionContext): Decision {
  if (!findTurn(turnId)) return turnNotFound(turnId);
  const held = turnsThatAre("held", run);
  const first = held.findIndex(({ id }) => id === turnId);
  const released = first < 0 ? [] : held.slice(first);
  const unspent = checkUnspent(run, now);
  if (released.length > 0 && !unspent.ok) return unspent;
  return accept(released.map(({ id }) => ({ type: "turn.released", turnId: id, data: { by } })));
}

function cancelTasks(tasks: RunningTask[], by: By): EventBody[] {
  const ids = tasks.filter((task) => !task.cancelRequested).map(({ id }) => id);
  return ids.length > 0 ? [{ type: "background.cancel_requested", data: { ids, by } }] : [];
}

/**
 * Cancels one turn, one background task, or else all of the run's work. A running turn ends once its agent has stopped, so that its last
 * output comes before its end. A waiting turn ends now, and so does a running one whose computer cannot be told.
 */
export function cancel(run: RunState, command: CancelCommand, { linked, findTurn }: DecisionContext): Decision {
  const { turnId, taskId, by } = command;
  if (taskId !== undefined)
    return accept(
      cancelTasks(
        run.background.filter(({ id }) => id === taskId),
        by,
      ),
    );
  if (turnId !== undefined && !findTurn(turnId)) return turnNotFound(turnId);
  const turns = run.turns.filter((turn) => (turnId ?? turn.id) === turn.id && !turn.cancelRequestedAt);
  const stopsAgent = turnId === undefined || turns.some(({ status }) => status === "running");
  return accept([
    ...turns.map(({ id }): EventBody => ({ type: "turn.cancel_requested", turnId: id, data: { by } })),
    ...(turnId === undefined ? [...cancelTasks(run.background, by), ...withdrawLanding(run)] : []),
    ...(stopsAgent ? cancelInteractions(run.pending, by) : []),
    ...turns.flatMap(({ id, status }) =>
      status === "running" && linked() ? [] : endTurn(run, id, { stopReason: "cancelled" }),
    ),
  ]);
}
