/** Cloudflare's own failures: which are worth another try, and what to tell a person of the rest. */
import pRetry from "p-retry";
import { ALLOWANCE_SPENT, messageOf, RunholdError } from "../wire/errors.ts";

/** An error that a query throws has D1's own as its cause. */
function textOf(error: unknown): string {
  return messageOf(error instanceof Error ? (error.cause ?? error) : error);
}

function isFlagged(error: unknown, flag: "retryable" | "overloaded"): boolean {
  return typeof error === "object" && error !== null && flag in error && Reflect.get(error, flag) === true;
}

/** An object's errors are flagged. D1's have only their text, and these are the ones that its manual says to retry. */
function isMomentary(error: unknown): boolean {
  if (isFlagged(error, "overloaded")) return false;
  const momentary = /Network connection lost|storage caused object to be reset|reset because its code was updated/;
  return isFlagged(error, "retryable") || momentary.test(textOf(error));
}

/** For a call that is safe to repeat. It must make a new stub each time, since one that has thrown stays broken. */
export function retrying<Value>(call: () => Promise<Value>): Promise<Value> {
  return pRetry(call, { retries: 2, minTimeout: 50, randomize: true, shouldRetry: ({ error }) => isMomentary(error) });
}

/** Undefined for an error that is not Cloudflare's. */
export function explainFailure(error: unknown): RunholdError | undefined {
  const text = textOf(error);
  if (/Exceeded allowed .* free tier|free tier daily/i.test(text))
    return new RunholdError("unreachable", ALLOWANCE_SPENT);
  if (/SQLITE_FULL|Exceeded maximum DB size|maximum account storage/i.test(text))
    return new RunholdError(
      "unreachable",
      "The service's storage on Cloudflare is full. Delete old runs, or move to a paid plan.",
    );
  if (isFlagged(error, "overloaded") || /is overloaded/.test(text))
    return new RunholdError(
      "unreachable",
      "Cloudflare says that this part of the service is overloaded. Wait a minute, and try again.",
    );
  if (isMomentary(error))
    return new RunholdError(
      "unreachable",
      "Cloudflare interrupted the request, which may or may not have taken effect. Try again.",
    );
  return undefined;
}
