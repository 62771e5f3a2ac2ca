import { AgentError } from "../drivers/driver.ts";

export const landFailed = (message: string): AgentError => new AgentError("land_failed", message);

export class MergeConflict extends AgentError {
  constructor(
    readonly files: string[],
    message: string,
  ) {
    super("merge_conflict", message);
  }
}
