import type { Automation } from "../../wire/automations.ts";
import type { EventOf } from "../../wire/events.ts";
import type { PushMessage, WebhookEvent } from "../../wire/integrations.ts";
import type { Run } from "../../wire/runs.ts";
import { backgroundNotice } from "../history/notices.ts";
import { clip } from "../size.ts";
import { grantLines } from "./grant.ts";
import { abridge, describeQuestion } from "./interactions.ts";

/** A notification is queued in one row, which must not be too large to store. */
const LONGEST_TEXT = 16_000;

export type NotableEvent = EventOf<WebhookEvent>;

/** In the shape that Standard Webhooks recommends. */
export function webhookBody(run: Run, event: NotableEvent): string {
  const { type, at, seq, turnId } = event;
  const data = event.type === "interaction.requested" ? abridge(event.data) : clip(event.data, LONGEST_TEXT);
  return JSON.stringify({ type, timestamp: at, data: { ...data, runId: run.id, seq, turnId, run } });
}

/** A push message holds 4 KB, and a character may take six bytes of JSON. */
const BODY_LENGTH = 400;
const CUT = "… Open it to see the rest.";

function shortened(body: string): string {
  return body.length > BODY_LENGTH ? `${body.slice(0, BODY_LENGTH).toWellFormed()}${CUT}` : body;
}

export function automationMessage(
  { id, name }: Pick<Automation, "id" | "name">,
  news: "stopped" | "skipped",
  reason: string,
): PushMessage {
  return { title: `Automation ${news}: ${name}`, body: shortened(reason), url: `/automations/${id}`, tag: id };
}

/** Undefined where the run is neither blocked on this event nor finished with it. */
export function pushMessage(
  run: Run,
  event: NotableEvent,
  isPending: (id: string) => boolean,
): PushMessage | undefined {
  const message = (title: string, body: string, url: string): PushMessage => ({
    title,
    body: shortened(body),
    url,
    tag: run.id,
  });
  const name = run.title ?? run.agent;
  if (event.type === "interaction.requested") {
    const { id, kind } = event.data;
    const title = `${kind === "permission" ? "Approve" : "Question"}: ${name}`;
    const url = `/runs/${run.id}?interaction=${encodeURIComponent(id)}`;
    const body = [describeQuestion(event.data), ...grantLines(event.data)].join("\n");
    return isPending(id) ? message(title, body, url) : undefined;
  }
  if (event.type === "background.ended") {
    const { status, reason } = event.data;
    const wasCancelled = status === "stopped" && !reason;
    if (run.status !== "idle" || wasCancelled) return undefined;
    const word = { completed: "Finished", failed: "Failed", stopped: "Stopped" }[status];
    return message(`${word}: ${name}`, backgroundNotice(event.data).message, `/runs/${run.id}`);
  }
  const { stopReason, error } = event.data;
  if (run.status !== "idle" || stopReason === "cancelled") return undefined;
  return message(
    `${run.resumesAt ? "Waits for its quota" : run.budgetSpent ? "Budget spent" : error ? "Failed" : "Finished"}: ${name}`,
    error?.message ?? `${run.agent} is done.`,
    `/runs/${run.id}`,
  );
}
