import { Problem, RunholdError } from "../wire/errors.ts";
import { parseFrame } from "../wire/json.ts";

/** The error in a failed response. A body that is not an RFC 9457 problem came from a proxy or another server. */
export function errorFromResponse(url: string, status: number, body: string): RunholdError {
  const problem = parseFrame(Problem, body);
  return problem.ok
    ? new RunholdError(problem.value.code, problem.value.detail)
    : new RunholdError("unreachable", `${url} answered HTTP ${status}, and not as Runhold does. Check the address.`);
}

export function unreachable(url: string, cause: string): RunholdError {
  return new RunholdError(
    "unreachable",
    `Cannot reach ${url} (${cause}). Check the address and the network, or start it with: runhold up`,
  );
}
