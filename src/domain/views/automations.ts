/** The words for an automation, which the CLI and the console share. */
import type { Automation, Firing, When } from "../../wire/automations.ts";

export function describeWhen(when: When): string {
  if ("cron" in when) return `${when.cron} (${when.timeZone})`;
  if ("at" in when) return "once";
  const conditions = Object.entries(when.match ?? {}).map(([field, value]) => `${field} is ${value}`);
  return `on a webhook${conditions.length > 0 ? `, if ${conditions.join(" and ")}` : ""}`;
}

export function automationState({
  enabled,
  when,
  nextAt,
  lastFiring,
}: Automation): "on" | "paused" | "stopped" | "done" {
  if (!enabled) return lastFiring?.outcome === "failed" ? "stopped" : "paused";
  return "at" in when && !nextAt ? "done" : "on";
}

export function describeFiring({ outcome, runId, reason }: Firing): string {
  return outcome === "started" ? `Started ${runId}` : `${outcome === "skipped" ? "Skipped" : "Failed"}. ${reason}`;
}

export function promptText({ run: { prompt } }: Pick<Automation, "run">): string {
  return typeof prompt === "string"
    ? prompt
    : prompt.map((block) => (block.type === "text" ? block.text : `[${block.type}]`)).join("\n");
}
