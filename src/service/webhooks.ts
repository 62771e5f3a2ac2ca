import { Webhook as Signer } from "standardwebhooks";
import { uint8ArrayToBase64 } from "uint8array-extras";
import { findWebhook, recordWebhookFailure } from "../db/webhooks.ts";
import { messageOf } from "../wire/errors.ts";
import { USER_AGENT } from "../wire/version.ts";
import { announce } from "./changes.ts";
import { deliver } from "./delivery.ts";
import type { Platform } from "./env.ts";

const LONGEST_RETRY_AFTER_MS = 24 * 60 * 60_000;

/** Whether a notification is finished with, and if not, the earliest time at which its receiver wants it again. */
export interface DeliveryOutcome {
  done: boolean;
  notBefore?: number;
}

/** `Retry-After` is a number of seconds or a date. */
function retryTimeIn(response: Response): number | undefined {
  const header = response.headers.get("retry-after")?.trim() ?? "";
  const time = /^\d+$/.test(header) ? Date.now() + Number(header) * 1000 : Date.parse(header);
  return Number.isNaN(time) ? undefined : Math.min(time, Date.now() + LONGEST_RETRY_AFTER_MS);
}

export function newWebhookSecret(): string {
  return `whsec_${uint8ArrayToBase64(crypto.getRandomValues(new Uint8Array(32)))}`;
}

/** `messageId` stays the same across tries, so that a receiver can tell. */
export async function sendWebhook(
  platform: Platform,
  webhookId: string,
  messageId: string,
  body: string,
): Promise<DeliveryOutcome> {
  const webhook = await findWebhook(platform.db, webhookId);
  const record = async (failure: Parameters<typeof recordWebhookFailure>[2]): Promise<undefined> => {
    await recordWebhookFailure(platform.db, webhookId, failure);
    await announce(platform, ["webhooks"], []);
  };
  if (!webhook || webhook.lastFailure?.disabled) return { done: true };
  const sentAt = new Date();
  const headers = {
    "content-type": "application/json",
    "user-agent": USER_AGENT,
    "webhook-id": messageId,
    "webhook-timestamp": String(Math.floor(sentAt.getTime() / 1000)),
    "webhook-signature": new Signer(webhook.secret).sign(messageId, sentAt, body),
  };
  const response = await deliver(webhook.url, { headers, body }).catch((error) =>
    record({ message: `The receiver could not be reached: ${messageOf(error)}` }),
  );
  if (!response) return { done: false };
  const notBefore = retryTimeIn(response);
  const disabled = response.status === 410 || undefined;
  const advice = disabled
    ? " That means it is gone for good, so nothing more is sent. Remove this webhook, or add it again."
    : "";
  const failure = response.ok ? null : { message: `The receiver answered HTTP ${response.status}.${advice}`, disabled };
  if (failure || webhook.lastFailure) await record(failure);
  return { done: response.ok || Boolean(disabled), notBefore };
}
