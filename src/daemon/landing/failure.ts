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

/** The first few names, for a message. */
export function someOf(files: string[]): string {
  const more = files.length - 10;
  return `${files.slice(0, 10).join(", ")}${more > 0 ? ` and ${more} more` : ""}`;
}
