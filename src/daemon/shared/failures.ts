import { ComputerError, messageOf, RunholdError } from "../../wire/errors.ts";

const MOST_CAUSES = 5;

/**
 * A failure as the daemon's own log shows it. An expected one is its message, and any other has its stack and causes.
 * An error's other properties are left out, because they can hold a request's headers or a process's environment.
 */
export function describeFailure(error: unknown): string {
  if (error instanceof ComputerError || error instanceof RunholdError) return error.message;
  const chain: string[] = [];
  for (let link = error; link !== undefined && chain.length <= MOST_CAUSES; ) {
    chain.push((link instanceof Error && link.stack) || messageOf(link));
    link = link instanceof Error ? link.cause : undefined;
  }
  return chain.join("\nCaused by: ").replace(/(?<=Bearer )\S+|(?<=:\/\/)[^\s/@]+(?=@)/gi, "[hidden]");
}
