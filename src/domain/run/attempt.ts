/** The run's current attempt, which is the only one whose reports the log takes. */
import type { RunEvent } from "../../wire/events.ts";

export interface AttemptState {
  number: number;
  /** `due` has yet to start. `closed` was ended by closing the run, and what it has yet to report is still stored. */
  is: "due" | "live" | "closed";
}

export const FIRST_ATTEMPT: AttemptState = { number: 1, is: "due" };

export function reduceAttempt(attempt: AttemptState, { type, data }: RunEvent): AttemptState {
  if (type === "attempt.started") return { number: attempt.number, is: "live" };
  if (type !== "attempt.ended") return attempt;
  return data.reason === "closed" ? { number: data.attempt, is: "closed" } : { number: data.attempt + 1, is: "due" };
}

/** Whether an agent is running. */
export function isLive({ attempt }: { attempt: AttemptState }): boolean {
  return attempt.is === "live";
}
