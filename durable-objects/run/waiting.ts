import pTimeout from "p-timeout";
import type { RunEvent } from "../../src/wire/events.ts";
import type { RunCoordinator } from "./coordinator.ts";

/**
 * Waits for a commit of which `verdictIn` has something to say, and gives undefined after `ms`. The caller keeps the
 * object awake, so a timer costs nothing.
 */
export function waitForEvents<Verdict>(
  { waiters }: RunCoordinator,
  ms: number,
  verdictIn: (events: RunEvent[]) => Verdict | undefined,
): Promise<Verdict | undefined> {
  const { promise, resolve } = Promise.withResolvers<Verdict>();
  const waiter = (events: RunEvent[]): void => {
    const verdict = verdictIn(events);
    if (verdict !== undefined) resolve(verdict);
  };
  waiters.add(waiter);
  return pTimeout(promise, { milliseconds: ms, message: false }).finally(() => waiters.delete(waiter));
}
