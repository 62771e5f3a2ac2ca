import type { Context, HonoRequest } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { authenticate, type Caller } from "../service/auth.ts";
import type { Platform } from "../service/env.ts";
import { RunholdError } from "../wire/errors.ts";

const COOKIE = "runhold";
const COOKIE_LIFE_SECONDS = 400 * 24 * 60 * 60;
const TOKEN_PROTOCOL = "bearer.";

export function originOf(request: HonoRequest): string {
  return new URL(request.url).origin;
}

export function isUpgrade(request: HonoRequest): boolean {
  return request.header("upgrade")?.toLowerCase() === "websocket";
}

export function offeredProtocols(request: HonoRequest): string[] {
  return (
    request
      .header("sec-websocket-protocol")
      ?.split(",")
      .map((protocol) => protocol.trim()) ?? []
  );
}

export function bearerOf(request: HonoRequest): string | undefined {
  // A browser cannot set a header on a WebSocket, so it offers its token as a subprotocol.
  const asProtocol = offeredProtocols(request).find((protocol) => protocol.startsWith(TOKEN_PROTOCOL));
  return request.header("authorization")?.match(/^bearer\s+(.+)$/i)?.[1] ?? asProtocol?.slice(TOKEN_PROTOCOL.length);
}

/**
 * Guards against forged requests. A browser attaches the cookie whichever site's page makes the request, so a request
 * that relies on the cookie must come from this service's own origin.
 */
export function requireOwnOrigin(request: HonoRequest): void {
  if (request.header("origin") === originOf(request)) return;
  throw new RunholdError("forbidden", "This request did not come from the console. Send a bearer token instead.");
}

function secretOf(c: Context): string | undefined {
  const bearer = bearerOf(c.req);
  const cookie = bearer ? undefined : getCookie(c, COOKIE);
  if (cookie && (c.req.method !== "GET" || isUpgrade(c.req))) requireOwnOrigin(c.req);
  return bearer ?? cookie;
}

export async function identify(c: Context, platform: Platform, expected: "person" | "computer"): Promise<Caller> {
  const caller = await authenticate(platform, secretOf(c));
  if ((caller.targetId === null) === (expected === "person")) return caller;
  const message =
    expected === "person"
      ? "A computer's token can act only as that computer. Use a person's token."
      : "This is for a computer's token. Pair one with: runhold computers add NAME";
  throw new RunholdError("forbidden", message);
}

export function setSessionCookie(c: Context, secret: string): void {
  const secure = originOf(c.req).startsWith("https:");
  setCookie(c, COOKIE, secret, { httpOnly: true, sameSite: "Strict", secure, path: "/", maxAge: COOKIE_LIFE_SECONDS });
}

export function clearSessionCookie(c: Context): void {
  deleteCookie(c, COOKIE, { path: "/" });
}
