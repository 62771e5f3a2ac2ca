import type { BackgroundTask, DataOf } from "../../wire/events.ts";
import type { RunStatus } from "../../wire/runs.ts";

/** What decides a run's status. The service takes it from the run's state, and a client from its history. */
export interface StatusFacts {
  closed: boolean;
  pendingInteractions: number;
  /** The turns that have not ended. */
  turns: { status: string }[];
  background: Pick<BackgroundTask, "kind">[];
}

export function statusFrom({ closed, pendingInteractions, turns, background }: StatusFacts): RunStatus {
  if (closed) return "closed";
  if (pendingInteractions > 0) return "blocked";
  if (turns.some(({ status }) => status === "running")) return "running";
  if (background.some(({ kind }) => kind === "agent")) return "running";
  return turns.some(({ status }) => status === "queued") ? "queued" : "idle";
}

/** For a turn that never started. Any other ending shows that the agent had the prompt, even where the record of its start has been lost. */
export function wasGivenUp({ stopReason }: DataOf<"turn.ended">): boolean {
  return stopReason === "cancelled" || stopReason === "error";
}
