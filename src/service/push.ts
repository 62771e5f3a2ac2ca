import { generateRequestDetails, generateVAPIDKeys } from "web-push-neo";
import { findComputer } from "../db/computers.ts";
import { deletePushSubscription, findPushSubscription, type PushSubscriptionRow, vapidKeys } from "../db/push.ts";
import { checkRunAccess } from "../domain/access.ts";
import { RunholdError } from "../wire/errors.ts";
import type { Run } from "../wire/runs.ts";
import { reauthenticate } from "./auth.ts";
import type { Platform } from "./env.ts";
import { DELIVERY_TIMEOUT_MS } from "./webhooks.ts";

const KEEP_FOR_SECONDS = 24 * 60 * 60;

export async function pushPublicKey({ db }: Platform): Promise<string> {
  return (await vapidKeys(db, generateVAPIDKeys)).publicKey;
}

/** Notifies one browser, if its person may answer the run. False if it should be tried again. */
export async function sendPush(platform: Platform, subscriptionId: string, run: Run, body: string): Promise<boolean> {
  const { db } = platform;
  const subscription = await findPushSubscription(db, subscriptionId);
  if (!subscription || !(await mayAnswer(platform, subscription, run))) return true;

  // Push services want the sender's contact as an https or mailto address, so a local http origin is rewritten.
  const subject = subscription.origin.replace(/^http:/, "https:");
  const vapidDetails = { ...(await vapidKeys(db, generateVAPIDKeys)), subject };
  const request = await generateRequestDetails(subscription, body, {
    vapidDetails,
    TTL: KEEP_FOR_SECONDS,
    urgency: "high",
  });
  const response = await fetch(request.endpoint, {
    method: request.method,
    headers: request.headers,
    body: request.body,
    redirect: "manual",
    signal: AbortSignal.timeout(DELIVERY_TIMEOUT_MS),
  });
  await response.body?.cancel();
  if (response.status === 404 || response.status === 410) await deletePushSubscription(db, subscription);
  return response.status < 500 && response.status !== 429;
}

async function mayAnswer(platform: Platform, subscription: PushSubscriptionRow, run: Run): Promise<boolean> {
  try {
    const principal = await reauthenticate(platform, subscription.tokenId);
    const computer = await findComputer(platform.db, run.targetId);
    return computer !== undefined && checkRunAccess(principal, "decide", run, computer).ok;
  } catch (error) {
    if (!(error instanceof RunholdError)) throw error;
    await deletePushSubscription(platform.db, subscription);
    return false;
  }
}
