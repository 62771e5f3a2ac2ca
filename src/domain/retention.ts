import type { Retention } from "../wire/retention.ts";
import type { Run } from "../wire/runs.ts";

const DAY_MS = 24 * 60 * 60_000;

/** For each status, the time before which a run's last activity makes it expire. No time is before the empty text. */
export function cutoffsOf({ closedDays, idleDays }: Retention, now: number): Record<"closed" | "idle", string> {
  const cutoff = (days: number | null): string => (days === null ? "" : new Date(now - days * DAY_MS).toISOString());
  return { closed: cutoff(closedDays), idle: cutoff(idleDays) };
}

/** A run that will go on by itself, or has a command in the background, is kept however long it has been idle. */
export function hasExpired(
  { status, updatedAt, resumesAt, background }: Run,
  retention: Retention,
  now: number,
): boolean {
  if (status !== "closed" && (status !== "idle" || resumesAt || background.length > 0)) return false;
  return updatedAt < cutoffsOf(retention, now)[status];
}
