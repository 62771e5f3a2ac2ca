/** Who has a run's files and conversation. Whatever needs them to itself asks here. */

import { accept, type Result, refuse } from "../../wire/errors.ts";
import { isClosed } from "./phase.ts";
import { type RunState, statusOf } from "./state.ts";

const WHY_HELD = {
  landing: "The run is being landed. Wait until that has ended.",
  terminal: "The run is open in a terminal. Leave that first.",
  agent: "The agent is at work, and may have files half-written. Wait for it, or cancel its turn.",
};

export type Holder = keyof typeof WHY_HELD;

/** A command in the background, such as a dev server, does not hold the run. */
export function holderOf(run: RunState): Holder | undefined {
  if (run.landing) return "landing";
  if (isClosed(run)) return undefined;
  if (run.terminal) return "terminal";
  return statusOf(run) === "idle" ? undefined : "agent";
}

/** `instead` is a sentence that names another way to the caller's end. */
export function checkFree(holder: Holder | undefined, instead?: string): Result<void> {
  return holder ? refuse("in_use", [WHY_HELD[holder], instead].join(" ").trim()) : accept(undefined);
}
