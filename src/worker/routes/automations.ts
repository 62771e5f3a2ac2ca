import type { HonoRequest } from "hono";
import {
  type AutomationRow,
  deleteAutomation,
  findAutomation,
  insertAutomation,
  listAutomations,
  listFirings,
  updateAutomation,
} from "../../db/automations.ts";
import { now } from "../../db/database.ts";
import { checkScope, isAdmin, type Principal } from "../../domain/access.ts";
import { firstTime, nextTimes } from "../../domain/schedule.ts";
import { checkRun } from "../../service/create-run.ts";
import type { Platform } from "../../service/env.ts";
import { newId } from "../../service/ids.ts";
import { newWebhookSecret } from "../../service/webhooks.ts";
import { type Automation, type AutomationChange, webhookPath } from "../../wire/automations.ts";
import { RunholdError, unwrap } from "../../wire/errors.ts";
import { parseAs } from "../../wire/json.ts";
import { NewRun } from "../../wire/runs.ts";
import { originOf } from "../credentials.ts";
import { handlersFor } from "../operation.ts";

const TIMES_SHOWN = 5;

function listedView(request: HonoRequest, row: AutomationRow): Automation {
  const { id, name, when, run, user, enabled, nextAt, lastFiring, createdAt } = row;
  const url = "webhook" in when ? originOf(request) + webhookPath(id) : undefined;
  return {
    id,
    name,
    when,
    run,
    user,
    enabled,
    nextAt: nextAt ?? undefined,
    url,
    lastFiring: lastFiring ?? undefined,
    createdAt,
  };
}

function wholeView(request: HonoRequest, row: AutomationRow): Automation {
  const { when, nextAt } = row;
  return {
    ...listedView(request, row),
    nextTimes: nextAt ? [nextAt, ...nextTimes(when, new Date(nextAt), TIMES_SHOWN - 1)] : [],
  };
}

async function visibleAutomation({ db }: Platform, principal: Principal, id: string): Promise<AutomationRow> {
  const automation = await findAutomation(db, id);
  if (automation && (isAdmin(principal) || automation.user === principal.user)) return automation;
  throw new RunholdError("not_found", `There is no automation "${id}". List yours with: runhold automations`);
}

/** What a change that lets an automation do something new must also check and set. It acts with the caller's token from then on. */
async function armed(
  platform: Platform,
  caller: Principal,
  before: AutomationRow,
  change: AutomationChange,
): Promise<Partial<AutomationRow>> {
  if (caller.user !== before.user)
    throw new RunholdError(
      "forbidden",
      `It acts as ${before.user}, so only they can change or resume it. You can pause or delete it.`,
    );
  const { when, run, enabled } = { ...before, ...change };
  const isRescheduled = JSON.stringify(when) !== JSON.stringify(before.when) || (enabled && !before.enabled);
  const nextAt = isRescheduled ? unwrap(firstTime(when, new Date())) : undefined;
  await checkRun(platform, unwrap(parseAs(NewRun, run)), caller);
  const secret = "webhook" in when ? (before.secret ?? newWebhookSecret()) : null;
  return { tokenId: caller.tokenId, nextAt, secret };
}

export const automationHandlers = handlersFor({
  async createAutomation({ c, platform, caller, body }) {
    const nextAt = unwrap(firstTime(body.when, new Date()));
    await checkRun(platform, unwrap(parseAs(NewRun, body.run)), caller);
    const secret = "webhook" in body.when ? newWebhookSecret() : undefined;
    const { user, tokenId } = caller;
    const row = await insertAutomation(platform.db, {
      id: newId("aut"),
      ...body,
      user,
      tokenId,
      secret,
      enabled: true,
      nextAt,
      createdAt: now(),
    });
    await platform.scheduler().reschedule();
    return { ...wholeView(c.req, row), secret };
  },

  async listAutomations({ c, platform, caller, query }) {
    const { items, next } = await listAutomations(platform.db, caller, query);
    // One that is overdue shows that Cloudflare has dropped the alarm.
    if (items.some(({ nextAt }) => nextAt && nextAt < now())) await platform.scheduler().reschedule();
    return { items: items.map((row) => listedView(c.req, row)), next };
  },

  async getAutomation({ c, platform, caller, params }) {
    return wholeView(c.req, await visibleAutomation(platform, caller, params.id));
  },

  async updateAutomation({ c, platform, caller, params: { id }, body }) {
    const before = await visibleAutomation(platform, caller, id);
    const change = {
      ...body,
      ...(body.when || body.run || body.enabled ? await armed(platform, caller, before, body) : {}),
    };
    await updateAutomation(platform.db, id, (body.enabled ?? before.enabled) ? change : { ...change, nextAt: null });
    await platform.scheduler().reschedule();
    const after = await visibleAutomation(platform, caller, id);
    return { ...wholeView(c.req, after), secret: before.secret ? undefined : (after.secret ?? undefined) };
  },

  async deleteAutomation({ platform, caller, params }) {
    await deleteAutomation(platform.db, (await visibleAutomation(platform, caller, params.id)).id);
  },

  async fireAutomation({ platform, caller, params }) {
    const { id } = await visibleAutomation(platform, caller, params.id);
    unwrap(checkScope(caller, "workspace_read"));
    return unwrap(await platform.scheduler().fire(id, { cause: "person", key: newId("fir") }));
  },

  async listFirings({ platform, caller, params, query }) {
    return listFirings(platform.db, (await visibleAutomation(platform, caller, params.id)).id, query);
  },
});
