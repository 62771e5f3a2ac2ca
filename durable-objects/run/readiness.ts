import { accept, type Result, refusalOfAccepted, refuse } from "../../src/wire/errors.ts";
import type { RunEvent } from "../../src/wire/events.ts";
import type { RunCoordinator } from "./coordinator.ts";
import { waitForEvents } from "./waiting.ts";

const START_WITHIN_MS = 120_000;

function verdictIn(events: Iterable<RunEvent>): Result<void> | undefined {
  for (const { type, data } of events) {
    // A question that comes before the start, as about trusting the folder, needs a client that can show it.
    if (type === "attempt.started" || type === "interaction.requested") return accept(undefined);
    if (type === "run.closed") return refuse("run_closed", "The run was closed while its agent was starting.");
    if (type === "attempt.ended") {
      const { code = "", message = `The agent ended before it was ready (${data.reason}). Try again.` } =
        data.error ?? {};
      return { ok: false, refusal: refusalOfAccepted({ code, message }, "computer_failed") };
    }
  }
  return undefined;
}

export async function workspaceReady(run: RunCoordinator): Promise<Result<void>> {
  const placed = (events: Iterable<RunEvent>): Result<void> | undefined =>
    run.state().workspace ? accept(undefined) : verdictIn(events);
  return placed(run.store.eventsAfter(0)) ?? (await waitForEvents(run, START_WITHIN_MS, placed)) ?? accept(undefined);
}

/** Waits for the outcome of a new run's first attempt. */
export async function agentReady(run: RunCoordinator): Promise<Result<void>> {
  const verdict = verdictIn(run.store.eventsAfter(0)) ?? (await waitForEvents(run, START_WITHIN_MS, verdictIn));
  const late = `The agent was not ready within ${START_WITHIN_MS / 1000} s. Check its computer with: runhold doctor`;
  return verdict ?? refuse("computer_failed", late);
}
