import { listRuns } from "../../db/runs.ts";
import { actingAs, checkScope } from "../../domain/access.ts";
import { redactRun } from "../../domain/views/redact.ts";
import { requireOnline } from "../../service/computers.ts";
import { createRun } from "../../service/create-run.ts";
import { freezeDiff } from "../../service/diffs.ts";
import { forkRun } from "../../service/fork-run.ts";
import { derivedId, newId } from "../../service/ids.ts";
import { importSession, requireSessionOwner } from "../../service/import-session.ts";
import {
  actionToConfigure,
  changeCommands,
  eraseRun,
  execute,
  findRun,
  idempotencyOf,
  openRun,
  otherPrimary,
  permit,
  visibleRun,
} from "../../service/runs.ts";
import { serveInObject } from "../body.ts";
import { handlersFor, KEY_HEADER } from "../operation.ts";

export const runHandlers = handlersFor({
  async createRun({ c, platform, caller, body }) {
    const idempotencyKey = c.req.header(KEY_HEADER) || undefined;
    const creation = { principal: caller, via: "api", idempotencyKey } as const;
    if (!body.sessionId) return visibleRun(await createRun(platform, body, creation));
    // Reading a long conversation takes more processor time than a Worker has.
    if (!c.env.isHeavy) return serveInObject(c, JSON.stringify(body));
    return visibleRun(await importSession(platform, body.sessionId, body, creation));
  },

  async forkRun({ c, platform, caller, params, body }) {
    const idempotencyKey = c.req.header(KEY_HEADER) || undefined;
    return visibleRun(
      await forkRun(platform, await findRun(platform, caller, params.id), body, { via: "api", idempotencyKey }),
    );
  },

  async openTerminal({ platform, caller, params }) {
    const access = permit(await openRun(platform, caller, params.id, "decide"), "drive");
    requireSessionOwner(caller, access.computer);
    await requireOnline(platform, access.computer);
    return visibleRun(await execute(platform, access, { type: "open_terminal", by: actingAs(caller, "api") }));
  },

  async listRuns({ platform, caller, query }) {
    // The rows of an earlier release have no title in lower case, which only letters beyond ASCII need.
    if (/\P{ASCII}/u.test(query.q ?? "")) await platform.searchIndex().addOlderRuns();
    const { items, next } = await listRuns(platform.db, caller, query);
    const hasGateScope = checkScope(caller, "workspace_read").ok;
    return { items: items.map(({ run, reachable }) => (reachable && hasGateScope ? run : redactRun(run))), next };
  },

  async getRun({ platform, caller, params }) {
    return visibleRun(await openRun(platform, caller, params.id, "read"));
  },

  async updateRun({ platform, caller, params, body }) {
    const commands = changeCommands(body, actingAs(caller, "api"));
    // A larger budget lets held prompts run.
    const action = commands.some(({ type }) => type === "limit") ? "drive" : "manage";
    return visibleRun(await execute(platform, await openRun(platform, caller, params.id, action), ...commands));
  },

  async deleteRun({ platform, caller, params }) {
    await eraseRun(platform, await openRun(platform, caller, params.id, "manage"), "api");
  },

  async createTurn({ c, platform, caller, params, body }) {
    const access = await openRun(platform, caller, params.id, "drive");
    const idempotency = await idempotencyOf(caller.user, c.req.header(KEY_HEADER) || undefined, body);
    const turnId = idempotency ? await derivedId("turn", params.id, idempotency.key) : newId("turn");
    const by = actingAs(caller, "api");
    await execute(platform, access, {
      type: "prompt",
      turnId,
      ...body,
      by,
      idempotency,
      otherPrimary: await otherPrimary(platform, access),
    });
    return { id: turnId };
  },

  async releaseTurn({ platform, caller, params: { id, turnId } }) {
    const access = await openRun(platform, caller, id, "drive");
    return visibleRun(await execute(platform, access, { type: "release", turnId, by: actingAs(caller, "api") }));
  },

  async cancelRun({ platform, caller, params, body }) {
    const access = await openRun(platform, caller, params.id, "manage");
    return visibleRun(await execute(platform, access, { type: "cancel", ...body, by: actingAs(caller, "api") }));
  },

  async closeRun({ platform, caller, params }) {
    const access = await openRun(platform, caller, params.id, "manage");
    await freezeDiff(platform, access);
    return visibleRun(await execute(platform, access, { type: "close", by: actingAs(caller, "api") }));
  },

  async setConfig({ platform, caller, params: { id, optionId }, body }) {
    const access = await findRun(platform, caller, id);
    permit(access, actionToConfigure(access, optionId));
    const { runtime } = await execute(platform, access, {
      type: "configure",
      optionId,
      ...body,
      by: actingAs(caller, "api"),
    });
    return { configOptions: runtime.configOptions };
  },

  async getRuntime({ platform, caller, params }) {
    return (await openRun(platform, caller, params.id, "inspect")).runtime;
  },
});
