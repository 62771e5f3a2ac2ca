import type { HonoRequest } from "hono";
import type { Caller } from "../service/auth.ts";
import { RunholdError } from "../wire/errors.ts";
import { HEADERS } from "../wire/preconditions.ts";

/** Call it once the body has been read, since that may be what was held up. */
export function checkPreconditions(request: HonoRequest, caller: Caller | undefined): void {
  const [tokenId, deadline] = [request.header(HEADERS.tokenId), request.header(HEADERS.deadline)];
  if (tokenId && caller && tokenId !== caller.tokenId)
    throw new RunholdError("other_token", "This browser has been signed in anew since the page was shown. Try again.");
  if (!deadline) return;
  if (Number.isNaN(Date.parse(deadline)))
    throw new RunholdError("invalid_request", `${HEADERS.deadline}: must be a time, such as 2030-01-31T09:00:00Z.`);
  if (Date.parse(deadline) < Date.now())
    throw new RunholdError("too_late", "The request arrived after its deadline, and nothing was done. Try again.");
}
