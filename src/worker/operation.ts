import type { Context } from "hono";
import * as z from "zod";
import { checkScope } from "../domain/access.ts";
import type { Caller } from "../service/auth.ts";
import { announce } from "../service/changes.ts";
import { type Env, type Platform, platformOf } from "../service/env.ts";
import type { Api, Operation, ParamsOf } from "../wire/api.ts";
import { unwrap } from "../wire/errors.ts";
import { parseAs } from "../wire/json.ts";
import { limits } from "../wire/limits.ts";
import { HEADERS } from "../wire/preconditions.ts";
import { mayBeLarge, readJson, serveInObject } from "./body.ts";
import { identify } from "./credentials.ts";
import { once } from "./kept-answers.ts";
import { checkPreconditions } from "./preconditions.ts";

export interface AppEnv {
  /** `isHeavy` is set where the request is being served by a `HeavyRequest` object, and not by the Worker. */
  Bindings: Env & { isHeavy?: boolean };
  Variables: { warnings?: string[] };
}

export const KEY_HEADER = "idempotency-key";

const PathParams = z.record(z.string(), z.string().max(1000));

type Parsed<Schema> = Schema extends z.ZodType ? z.output<Schema> : undefined;

/** A request that has been authenticated, checked for its scope, and parsed. */
export interface HandlerCall<Op extends Operation> {
  c: Context<AppEnv>;
  platform: Platform;
  caller: Op["needs"] extends "nothing" ? undefined : Caller;
  params: ParamsOf<Op>;
  query: Parsed<Op["query"]>;
  body: Parsed<Op["body"]>;
}

type HandlerOutcome<Op extends Operation> = Op["response"] extends z.ZodType ? z.output<Op["response"]> : unknown;

export type Handler<Op extends Operation> = (call: HandlerCall<Op>) => Promise<HandlerOutcome<Op> | Response>;
export type Handlers<Name extends keyof Api> = { [N in Name]: Handler<Api[N]> };

/** Types a group of handlers by their names. */
export function handlersFor<Name extends keyof Api>(handlers: Handlers<Name>): Handlers<Name> {
  return handlers;
}

async function admit(c: Context, platform: Platform, { needs }: Operation): Promise<Caller | undefined> {
  if (needs === "nothing") return undefined;
  const caller = await identify(c, platform, needs === "computer" ? "computer" : "person");
  if (needs !== "computer" && needs !== "user") unwrap(checkScope(caller, needs));
  return caller;
}

export function serve(operation: Operation, handle: Handler<Operation>): (c: Context<AppEnv>) => Promise<Response> {
  return async (c) => {
    const platform = platformOf(c.env);
    const caller = await admit(c, platform, operation);
    const { bodyBytes = limits.smallRequestBytes } = operation;
    const isLarge = mayBeLarge(c.req, bodyBytes) && !operation.upload;
    if ((isLarge || operation.heavy) && !c.env.isHeavy) return serveInObject(c);
    const params = unwrap(parseAs(PathParams, c.req.param()));
    // `?status=` means the same as no `status`.
    const given = Object.fromEntries(Object.entries(c.req.query()).filter(([, value]) => value !== ""));
    const query = operation.query && unwrap(parseAs(operation.query, given));
    const body = operation.body && unwrap(parseAs(operation.body, await readJson(c.req, bodyBytes)));
    checkPreconditions(c.req, caller);
    const act = (): Promise<unknown> => handle({ c, platform, caller, params, query, body } as HandlerCall<Operation>);
    const key = operation.creates && !operation.keyedInLog && c.req.header(KEY_HEADER);
    const outcome = await (key && caller
      ? once(platform, [caller.tokenId, c.req.path, key], body ?? null, act)
      : act());
    if (operation.changes) await announce(platform, [operation.changes]);
    if (outcome instanceof Response) return outcome;
    c.header(HEADERS.time, new Date().toISOString());
    c.header("cache-control", "no-store");
    return operation.response ? c.json(outcome, operation.creates ? 201 : 200) : c.body(null, 204);
  };
}

/** For JSON that is already text or bytes, and so need not be parsed on its way through. */
export function rawJson(body: BodyInit): Response {
  return new Response(body, { headers: { "content-type": "application/json", "cache-control": "no-store" } });
}
