/**
 * Limits the routes that take a code in place of a token. Only failures count, so that pairing many computers at once
 * works, and the window is short, so that a stranger behind the same address delays a real user by seconds at most.
 * The counts are in this isolate's memory, because storing them would let a stranger use up the database's quota.
 */
import type { MiddlewareHandler } from "hono";
import { RunholdError } from "../wire/errors.ts";
import { problemResponse } from "./problems.ts";

const WINDOW_MS = 10_000;
const FAILURES_PER_WINDOW = 10;

const failures = new Map<string, { count: number; resetAt: number }>();

/** One subscriber has all the IPv6 addresses that begin with the same four groups. */
function networkOf(address: string): string {
  return address.split(":", 4).join(":");
}

/** A map keeps the order of insertion, which here is also the order in which the windows end. */
function forgetEndedWindows(): void {
  for (const [network, { resetAt }] of failures) {
    if (resetAt > Date.now()) return;
    failures.delete(network);
  }
}

export const limitFailures: MiddlewareHandler = async (c, next) => {
  forgetEndedWindows();
  const network = networkOf(c.req.header("cf-connecting-ip") ?? "");
  const recent = failures.get(network);
  if (recent && recent.count >= FAILURES_PER_WINDOW) {
    const seconds = Math.ceil((recent.resetAt - Date.now()) / 1000);
    const message = `Too many wrong codes have come from your address. Try again in ${seconds} s.`;
    const response = problemResponse(new RunholdError("rate_limited", message));
    response.headers.set("retry-after", String(seconds));
    return response;
  }
  await next();
  if (c.res.ok || c.res.status >= 500) return undefined;
  const { count = 0, resetAt = Date.now() + WINDOW_MS } = failures.get(network) ?? {};
  failures.set(network, { count: count + 1, resetAt });
  return undefined;
};
