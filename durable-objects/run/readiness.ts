import { accept, type Result, refuse } from "../../src/wire/errors.ts";
import type { RunEvent } from "../../src/wire/events.ts";
import type { RunCoordinator } from "./coordinator.ts";

const START_WITHIN_MS = 120_000;
const WORKDIR_FAILURES = new Set(["workdir_missing", "workdir_forbidden", "outside_roots"]);

function verdictIn(events: Iterable<RunEvent>): Result<void> | undefined {
  for (const { type, data } of events) {
    // A question that comes before the start, as about trusting the folder, needs a client that can show it.
    if (type === "attempt.started" || type === "interaction.requested") return accept(undefined);
    if (type === "run.closed") return refuse("run_closed", "The run was closed while its agent was starting.");
    if (type === "attempt.ended") {
      const { code = "", message = `The agent ended before it was ready (${data.reason}). Try again.` } =
        data.error ?? {};
      return refuse(WORKDIR_FAILURES.has(code) ? "invalid_workdir" : "computer_failed", message);
    }
  }
  return undefined;
}

/** Waits for the outcome of a new run's first attempt. Its caller keeps the object awake, so a timer costs nothing. */
export async function agentReady({ store, waiters }: RunCoordinator): Promise<Result<void>> {
  const known = verdictIn(store.eventsAfter(0));
  if (known) return known;
  const { promise, resolve } = Promise.withResolvers<Result<void>>();
  const waiter = (events: RunEvent[]): void => {
    const verdict = verdictIn(events);
    if (verdict) resolve(verdict);
  };
  const late = `The agent was not ready within ${START_WITHIN_MS / 1000} s. Check its computer with: runhold doctor`;
  const timer = setTimeout(() => resolve(refuse("computer_failed", late)), START_WITHIN_MS);
  waiters.add(waiter);
  return promise.finally(() => {
    clearTimeout(timer);
    waiters.delete(waiter);
  });
}
