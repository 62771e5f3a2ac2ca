/**
 * The free plan gives a request 10 ms of processor time, and an isolate's start far more. The first request would spend
 * most of its time building the router and compiling code, so that is done at the start, where no I/O is allowed.
 */
import type { Hono } from "hono";
import { findBinding, findRevision } from "../db/agents.ts";
import { findComputer, findPrimary } from "../db/computers.ts";
import { database } from "../db/database.ts";
import { listInteractions } from "../db/interactions.ts";
import { listRuns } from "../db/runs.ts";
import { findTokenByHash } from "../db/tokens.ts";
import { ADMIN } from "../service/auth.ts";
import { api } from "../wire/api.ts";
import { parseAs } from "../wire/json.ts";

import type { AppEnv } from "./operation.ts";

const statement = { bind: () => statement, raw: async () => [] };
/** It answers every query with no rows. */
const db = database({ prepare: () => statement } as unknown as D1Database);

export async function warmUp(app: Hono<AppEnv>): Promise<void> {
  app.router.match("GET", "/");
  parseAs(api.createRun.body, { agent: "claude", prompt: "Hello", workdir: "/" });
  parseAs(api.createTurn.body, { prompt: [{ type: "text", text: "Hello" }] });
  parseAs(api.respond.body, { optionId: "allow" });
  parseAs(api.listRuns.query, { limit: "1" });
  await Promise.all([
    findTokenByHash(db, ""),
    findComputer(db, ""),
    findPrimary(db, ""),
    findRevision(db, ""),
    findBinding(db, ""),
    listRuns(db, ADMIN, { limit: 1 }),
    listInteractions(db, ADMIN, { limit: 1 }),
  ]);
}
