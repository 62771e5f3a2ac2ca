/** When an automation fires. */
import { Cron } from "croner";
import type { When } from "../wire/automations.ts";
import { accept, messageOf, type Result, refuse } from "../wire/errors.ts";

const CRON_EXAMPLE = 'Write minute, hour, day, month and weekday, such as "0 3 * * 1-5" for 03:00 on weekdays.';
/** A time that was meant as "now" may have passed on its way here. */
const LATE_MS = 60_000;

/**
 * The times after `after`. A time of day that the clocks skip fires as they jump, and one that they repeat fires only
 * the first time.
 */
export function nextTimes(when: When, after: Date, count: number): string[] {
  if ("at" in when) return new Date(when.at) > after ? [new Date(when.at).toISOString()] : [];
  if (!("cron" in when)) return [];
  const cron = new Cron(when.cron, { timezone: when.timeZone, mode: "5-part" });
  return cron.nextRuns(count, after).map((time) => time.toISOString());
}

/** The first firing of a schedule that is set now. Null for a webhook. */
export function firstTime(when: When, now: Date): Result<string | null> {
  if ("webhook" in when) return accept(null);
  if ("at" in when) {
    const [at] = nextTimes(when, new Date(now.getTime() - LATE_MS), 1);
    return at
      ? accept(at)
      : invalid("at", `${when.at} has passed. Give a later time, such as ${now.getUTCFullYear() + 1}-01-31T09:00Z.`);
  }
  if (!isTimeZone(when.timeZone))
    return invalid(
      "timeZone",
      `"${when.timeZone}" is not a time zone. Name one such as Europe/Berlin, America/New_York or UTC.`,
    );
  // The library would take a date for a pattern.
  if (when.cron.includes(":")) return invalid("cron", `"${when.cron}" is not a cron line. ${CRON_EXAMPLE}`);
  try {
    const [at] = nextTimes(when, now, 1);
    return at ? accept(at) : invalid("cron", `"${when.cron}" names a day that never comes. ${CRON_EXAMPLE}`);
  } catch (error) {
    const cause = messageOf(error).replace(/^\w+: (mode '5-part' )?|\.$/g, "");
    return invalid("cron", `"${when.cron}" is not a cron line (${cause}). ${CRON_EXAMPLE}`);
  }
}

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}

function invalid(field: string, message: string): Result<never> {
  return refuse("invalid_request", `when.${field}: ${message}`);
}
