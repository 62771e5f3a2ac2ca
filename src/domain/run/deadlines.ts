import type { EventBody } from "../../wire/events.ts";
import { type DecisionContext, SYSTEM } from "./commands.ts";
import { closeRun, endTurn } from "./endings.ts";
import { denyUnanswered } from "./interactions.ts";
import { limitDeadline } from "./limits.ts";
import { isClosed } from "./phase.ts";
import type { OpenTurn, PendingInteraction, RunState } from "./state.ts";

/** How long a cancelled turn waits for a computer that seems to be there, and says nothing. */
const CANCEL_DEADLINE_MS = 15_000;
const PREWARM_LIFE_MS = 5 * 60_000;
/** How long an abandoned run is kept, out of sight, in case its editor comes back to it. */
const ABANDONED_LIFE_MS = 30 * 24 * 60 * 60_000;
const NEVER = Number.POSITIVE_INFINITY;

function cancelDeadline({ cancelRequestedAt }: OpenTurn): number {
  return cancelRequestedAt ? Date.parse(cancelRequestedAt) + CANCEL_DEADLINE_MS : NEVER;
}

function answerDeadline({ expiresAt }: PendingInteraction): number {
  return expiresAt ? Date.parse(expiresAt) : NEVER;
}

export function adoptionDeadline(run: RunState): number {
  return run.origin.prewarmed && !isClosed(run) ? Date.parse(run.createdAt) + PREWARM_LIFE_MS : NEVER;
}

function unlistedDeadline(run: RunState): number {
  return run.phase.is === "abandoned" ? Date.parse(run.phase.at) + ABANDONED_LIFE_MS : adoptionDeadline(run);
}

/** When `expire` next has something to do, in epoch milliseconds, or infinity. */
export function nextDeadline(run: RunState): number {
  return Math.min(
    unlistedDeadline(run),
    limitDeadline(run),
    ...run.turns.map(cancelDeadline),
    ...run.pending.map(answerDeadline),
  );
}

export function expire(run: RunState, { now, findInteraction }: DecisionContext): EventBody[] {
  const passed = (deadline: number): boolean => deadline <= Date.parse(now);
  if (passed(unlistedDeadline(run))) return closeRun(run, SYSTEM);
  const unanswered = run.pending
    .filter((it) => passed(answerDeadline(it)))
    .flatMap(({ id }) => findInteraction(id) ?? []);
  const unconfirmed = run.turns.filter((turn) => passed(cancelDeadline(turn)));
  return [
    ...unanswered.flatMap(denyUnanswered),
    ...unconfirmed.flatMap(({ id }) => endTurn(run, id, { stopReason: "cancelled" })),
  ];
}
