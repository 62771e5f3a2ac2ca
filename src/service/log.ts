import { messageOf } from "../wire/errors.ts";

/** Bounds the walk down a chain of causes, which may be circular. */
const MAX_CAUSES = 5;

interface LoggedError {
  error: string;
  stack?: string[];
}

/** Writes one structured line for Workers Logs: the error, where it was thrown, and its causes from the outside in. */
export function logFailure(during: string, error: unknown, ids: Record<string, string | undefined> = {}): void {
  const causes: LoggedError[] = [];
  for (let cause = causeOf(error); cause !== undefined && causes.length < MAX_CAUSES; cause = causeOf(cause)) {
    causes.push(describe(cause));
  }
  console.error(JSON.stringify({ level: "error", during, ...ids, ...describe(error), causes }));
}

function causeOf(error: unknown): unknown {
  return error instanceof Error ? error.cause : undefined;
}

function describe(error: unknown): LoggedError {
  const message = messageOf(error);
  // A stack begins with the message, which is taken out here so that it is logged only in its cleaned form.
  const lines = error instanceof Error ? error.stack?.replace(message, "").split("\n") : undefined;
  const stack = lines?.map((line) => line.trim()).filter((line) => line.startsWith("at "));
  return { error: withoutParameters(message), stack };
}

/**
 * The message of a failed query ends with its parameters, which may be titles or secrets. They are found by their
 * label, because an error that has crossed a call between objects has lost its class.
 */
function withoutParameters(message: string): string {
  return message.replace(/\nparams: .*/s, "");
}
