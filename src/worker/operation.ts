import type { Context } from "hono";
import type * as z from "zod";
import { checkScope } from "../domain/access.ts";
import type { Caller } from "../service/auth.ts";
import { type Env, type Platform, platformOf } from "../service/env.ts";
import type { Api, Operation, ParamsOf } from "../wire/api.ts";
import { unwrap } from "../wire/errors.ts";
import { parseAs } from "../wire/json.ts";
import { readJson } from "./body.ts";
import { identify } from "./credentials.ts";

export interface AppEnv {
  Bindings: Env;
}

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
    // `?status=` means the same as no `status`.
    const given = Object.fromEntries(Object.entries(c.req.query()).filter(([, value]) => value !== ""));
    const query = operation.query && unwrap(parseAs(operation.query, given));
    const body = operation.body && unwrap(parseAs(operation.body, await readJson(c.req)));
    const outcome = await handle({ c, platform, caller, params: c.req.param(), query, body } as HandlerCall<Operation>);
    if (outcome instanceof Response) return outcome;
    c.header("cache-control", "no-store");
    return operation.response ? c.json(outcome, operation.creates ? 201 : 200) : c.body(null, 204);
  };
}

/** For JSON that is already text or bytes, and so need not be parsed on its way through. */
export function rawJson(body: BodyInit): Response {
  return new Response(body, { headers: { "content-type": "application/json", "cache-control": "no-store" } });
}
