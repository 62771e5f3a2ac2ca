/** How a firing comes to be. It is stored first, and the scheduler then starts its run, so none is lost on the way. */
import pTimeout from "p-timeout";
import type { AutomationRow } from "../db/automations.ts";
import { now } from "../db/database.ts";
import { findFiring, insertFiring } from "../db/firings.ts";
import type { Firing } from "../wire/automations.ts";
import { RunholdError } from "../wire/errors.ts";
import { limits } from "../wire/limits.ts";
import { announce } from "./changes.ts";
import type { Platform } from "./env.ts";
import { derivedId } from "./ids.ts";
import { logFailure } from "./log.ts";

/** GitHub gives up on a delivery after 10 seconds, and never sends it again by itself. */
const ANSWER_WITHIN_MS = 5000;

/** What makes an automation fire. Two causes with the same `key` are one firing. */
export interface Trigger extends Pick<Firing, "cause" | "event"> {
  key: string;
  /** A webhook's body. */
  payload?: string;
}

export function firingId({ id }: AutomationRow, { cause, key }: Trigger): Promise<string> {
  return derivedId("fir", id, cause, key);
}

/** A trigger that is queued already, or has started a run, gets that firing again and changes nothing. */
export async function recordFiring(
  platform: Platform,
  automation: AutomationRow,
  trigger: Trigger,
  outcome: Exclude<Firing["outcome"], "started" | "failed">,
  reason?: string,
): Promise<Firing> {
  const id = await firingId(automation, trigger);
  const earlier = await findFiring(platform.db, id);
  if (earlier?.outcome === "queued" || earlier?.outcome === "started") return earlier;
  const firing: Firing = { id, cause: trigger.cause, event: trigger.event, at: now(), outcome, reason };
  await insertFiring(platform.db, automation.id, firing, outcome === "queued" ? trigger.payload : undefined);
  await announce(platform, ["automations"], [automation.user]);
  return firing;
}

/** Queues a firing, and waits a moment to see whether it starts at once. */
export async function fire(platform: Platform, automation: AutomationRow, trigger: Trigger): Promise<Firing> {
  const full = `${limits.queuedFirings} firings are queued already. Send it again once some have run.`;
  const firing = await (automation.queued < limits.queuedFirings
    ? recordFiring(platform, automation, trigger, "queued")
    : recordFiring(platform, automation, trigger, "refused", full));
  if (firing.outcome === "refused") throw new RunholdError("rate_limited", full);
  if (firing.outcome !== "queued") return firing;
  const attended = platform
    .scheduler()
    .attend(automation.id)
    .catch((error) => logFailure("calling the scheduler", error));
  await pTimeout(attended, { milliseconds: ANSWER_WITHIN_MS, message: false });
  return (await findFiring(platform.db, firing.id)) ?? firing;
}
