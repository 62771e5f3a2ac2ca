import type { RunEvent } from "../../wire/events.ts";
import type { Runtime } from "../../wire/runs.ts";
import { withValue } from "../options.ts";

/** What the agent offers and plans. These are replaced as they change, so they are no part of the history. */
export type SessionState = Pick<Runtime, "configOptions" | "availableCommands" | "plan">;

export const NO_SESSION: SessionState = { configOptions: [], availableCommands: [], plan: [] };

/** What an event changes of that, if anything. */
export function sessionChange(session: SessionState, { type, data }: RunEvent): Partial<SessionState> | undefined {
  if (type === "config.changed") return { configOptions: withValue(session.configOptions, data.optionId, data.value) };
  if (type === "config.updated") return { configOptions: data.configOptions };
  if (type === "commands.updated") return { availableCommands: data.availableCommands };
  return type === "plan.updated" ? { plan: data.entries } : undefined;
}
