/** Landing and discarding a run's work. The log records the order, the computer carries it out, and the log records how. */

import type { OrderOutcome, WorkspaceOrder } from "../../wire/control.ts";
import { accept, refuse } from "../../wire/errors.ts";
import type { EventBody } from "../../wire/events.ts";
import type { By } from "../../wire/interactions.ts";
import { clip } from "../size.ts";
import type { Decision, DecisionContext, LandCommand } from "./commands.ts";
import { closeRun, withdrawLanding } from "./endings.ts";
import { checkFree, holderOf } from "./holder.ts";
import type { RunState } from "./state.ts";
import { repeat } from "./turns.ts";

const LONGEST_TEXT = 10_000;

export function proposedMessage(title: string | null): string {
  return title ?? "Apply the agent's changes";
}

export function requestLanding(run: RunState, command: LandCommand, { findLanding }: DecisionContext): Decision {
  const { type: _, message = proposedMessage(run.title), ...request } = command;
  const earlier = findLanding(command.id);
  if (earlier) return repeat(earlier.requested.idempotency, command.idempotency);
  if (run.landing) {
    const { action, into, version } = run.landing;
    const isSame = action === request.action && into === request.into && version === request.version;
    if (isSame && run.landing.message === message) return accept([]);
  }
  if (!run.workspace) return refuse("land_failed", "The run has not started, so it has nothing to land.");
  if (run.cleanUp.discards)
    return refuse(
      "land_failed",
      "The run has been discarded, so it has nothing to land. To take that back, see: runhold trash",
    );
  const free = checkFree(holderOf(run));
  if (!free.ok) return free;
  const hasOwnMessage = message !== proposedMessage(run.title) || undefined;
  return accept([{ type: "land.requested", data: { ...request, message, hasOwnMessage } }]);
}

export function discard(run: RunState, by: By): Decision {
  if (!run.origin.worktree) {
    const fix = "Close the run instead, and undo its changes there with git.";
    return refuse("invalid_request", `This run has no worktree: it works in your own directory. ${fix}`);
  }
  if (run.cleanUp.discards) return accept([]);
  if (run.landing?.started) return refuse("in_use", "The run is being landed. Discard it once that has ended.");
  return accept([...withdrawLanding(run), { type: "run.discarded", data: { by } }, ...closeRun(run, by)]);
}

export function readyOrder(runId: string, landingId: string): { id: string; order: WorkspaceOrder } {
  return { id: `ready ${landingId}`, order: { type: "ready", runId } };
}

/** What the run's computer has yet to do for its workspace. */
export function owedOrder(run: RunState): { id: string; order: WorkspaceOrder } | undefined {
  const { landing, cleanUp, workspace } = run;
  const runId = run.origin.id;
  if (landing && !landing.started) return readyOrder(runId, landing.id);
  const { rules } = run.origin.spec.permissionPolicy;
  if (landing && workspace) return { id: landing.id, order: { type: "land", runId, workspace, rules, landing } };
  if (cleanUp.is !== "owed") return undefined;
  const how = run.cleanUp.discards ? "discard" : "close";
  return { id: `tidy ${runId} ${cleanUp.seq}`, order: { type: "tidy", runId, workspace: workspace ?? undefined, how } };
}

export function finishOrder(run: RunState, id: string, outcome: OrderOutcome): EventBody[] {
  if (owedOrder(run)?.id !== id) return [];
  const { landed, tidied, error } = clip(outcome, LONGEST_TEXT);
  if (run.landing && !run.landing.started) return [{ type: "land.started", data: { id: run.landing.id } }];
  if (run.landing) return [{ type: "land.ended", data: { id, action: run.landing.action, landed, error } }];
  return [{ type: "workspace.tidied", data: tidied ?? { removed: false, reason: error?.message } }];
}

/** One that is kept for a fork holds that fork's work by now. */
export function hasKeptWorktree({ workspace, cleanUp }: RunState): boolean {
  if (workspace?.branch === undefined || cleanUp.is === "owed") return false;
  return cleanUp.is === "none" || (!cleanUp.tidied.removed && !cleanUp.tidied.sharedWith);
}
