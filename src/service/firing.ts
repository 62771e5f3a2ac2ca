/** One firing of an automation. Only the scheduler calls this, and never twice at once for one automation. */
import { type AutomationRow, findFiring, recordFiring, webhookFiringsSince } from "../db/automations.ts";
import { now } from "../db/database.ts";
import { stoppedMessage } from "../domain/views/notifications.ts";
import type { Firing } from "../wire/automations.ts";
import { type ErrorCode, RunholdError, unwrap } from "../wire/errors.ts";
import { parseAs } from "../wire/json.ts";
import { NewRun } from "../wire/runs.ts";
import { reauthenticate } from "./auth.ts";
import { announce } from "./changes.ts";
import { createRun } from "./create-run.ts";
import type { Platform } from "./env.ts";
import { derivedId } from "./ids.ts";
import type { Trigger } from "./objects.ts";
import { pushStoppedAutomation } from "./push.ts";

const HOUR_MS = 60 * 60_000;
const WEBHOOK_RATES = [
  { most: 10, withinMs: 60_000, per: "a minute" },
  { most: 100, withinMs: HOUR_MS, per: "an hour" },
];
/** These say nothing about the automation, so the firing is not recorded and can be tried again. */
const PASSING = new Set<ErrorCode>(["unreachable", "internal"]);

/** A trigger that has fired before gets that firing again, and starts nothing. */
export async function fire(platform: Platform, automation: AutomationRow, trigger: Trigger): Promise<Firing> {
  const id = await derivedId("fir", automation.id, trigger.cause, trigger.key);
  const earlier = await findFiring(platform.db, id);
  if (earlier) return earlier;
  if (trigger.cause === "webhook") await checkRate(platform, automation);
  const firing: Firing = { id, cause: trigger.cause, at: now(), ...(await start(platform, automation, id, trigger)) };
  await recordFiring(platform.db, automation.id, firing);
  await announce(platform, ["automations"], [automation.user]);
  // Whoever fired it by hand is looking at the outcome. The next firing does not wait for a slow push service.
  if (firing.outcome === "failed" && trigger.cause !== "person")
    void pushStoppedAutomation(platform, automation.user, stoppedMessage(automation, firing));
  return firing;
}

async function checkRate({ db }: Platform, { id }: AutomationRow): Promise<void> {
  const recent = await webhookFiringsSince(db, id, new Date(Date.now() - HOUR_MS).toISOString());
  for (const { most, withinMs, per } of WEBHOOK_RATES) {
    if (recent.filter(({ at }) => Date.parse(at) > Date.now() - withinMs).length >= most)
      throw new RunholdError(
        "rate_limited",
        `An automation takes ${most} webhooks ${per} at most. Send it again later.`,
      );
  }
}

async function start(
  platform: Platform,
  automation: AutomationRow,
  firingId: string,
  { attachment }: Trigger,
): Promise<Pick<Firing, "outcome" | "runId" | "reason">> {
  const last = automation.lastRunId ? (await platform.run(automation.lastRunId).summary())?.run : undefined;
  if (last && (last.resumesAt || (last.status !== "idle" && last.status !== "closed")))
    return {
      outcome: "skipped",
      reason: `Its last run, ${last.id}, was still ${last.resumesAt ? "waiting for its quota" : last.status}.`,
    };
  try {
    const principal = await reauthenticate(platform, automation.tokenId);
    const { prompt = [], ...request } = unwrap(parseAs(NewRun, automation.run));
    // After a crash between here and the record of the firing, the same key finds the same run.
    const creation = { principal, via: "api", idempotencyKey: firingId, automation } as const;
    const { run } = await createRun(
      platform,
      { ...request, prompt: attachment ? [...prompt, attachment] : prompt },
      creation,
    );
    return { outcome: "started", runId: run.id };
  } catch (error) {
    if (!(error instanceof RunholdError) || PASSING.has(error.code)) throw error;
    const cause =
      error.code === "unauthenticated" ? "The token that set it up has expired or been revoked." : error.message;
    return { outcome: "failed", reason: `The automation is paused until ${automation.user} resumes it. ${cause}` };
  }
}
