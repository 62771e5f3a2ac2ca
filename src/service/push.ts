import { generateRequestDetails, generateVAPIDKeys } from "web-push-neo";
import { findComputer } from "../db/computers.ts";
import { now } from "../db/database.ts";
import {
  deletePushSubscription,
  findPushSubscription,
  type PushSubscriptionRow,
  pushSubscriptionsOf,
  updatePushSubscription,
  vapidKeys,
} from "../db/push.ts";
import { checkRunAccess, checkScope, type Principal } from "../domain/access.ts";
import { RunholdError } from "../wire/errors.ts";
import type { PushMessage } from "../wire/integrations.ts";
import type { Run } from "../wire/runs.ts";
import { reauthenticate } from "./auth.ts";
import { deliver } from "./delivery.ts";
import type { Platform } from "./env.ts";
import { logFailure } from "./log.ts";

const KEEP_FOR_SECONDS = 24 * 60 * 60;
/** A signature is good for 12 hours. */
const REUSE_SIGNATURE_MS = 6 * 60 * 60_000;

export async function pushPublicKey({ db }: Platform): Promise<string> {
  return (await vapidKeys(db, generateVAPIDKeys)).publicKey;
}

/** Notifies one browser, if its person may answer the run. False if it should be tried again. */
export async function pushAboutRun(
  platform: Platform,
  subscriptionId: string,
  run: Run,
  body: string,
): Promise<boolean> {
  const subscription = await findPushSubscription(platform.db, subscriptionId);
  if (!subscription || !(await mayAnswer(platform, subscription, run))) return true;
  return sendPush(platform, subscription, body, run.id);
}

async function mayAnswer(platform: Platform, subscription: PushSubscriptionRow, run: Run): Promise<boolean> {
  const principal = await subscriberOf(platform, subscription);
  if (!principal) return false;
  const computer = await findComputer(platform.db, run.targetId);
  return computer !== undefined && checkRunAccess(principal, "decide", run, computer).ok;
}

/** Tells an automation's owner that it starts no runs. It tries once, and never fails: the console says so too. */
export async function pushAboutAutomation(platform: Platform, user: string, message: PushMessage): Promise<void> {
  const notify = async (subscription: PushSubscriptionRow): Promise<void> => {
    const principal = await subscriberOf(platform, subscription);
    if (principal && checkScope(principal, "run_read").ok)
      await sendPush(platform, subscription, JSON.stringify(message));
  };
  await pushSubscriptionsOf(platform.db, user)
    .then((subscriptions) => Promise.all(subscriptions.map(notify)))
    .catch((error) => logFailure("sending a push", error));
}

async function sendPush(
  { db }: Platform,
  subscription: PushSubscriptionRow,
  body: string,
  runId?: string,
): Promise<boolean> {
  const subscriptionId = subscription.id;
  const vapidDetails = { ...(await vapidKeys(db, generateVAPIDKeys)), subject: contactFor(subscription.origin) };
  const request = await generateRequestDetails(subscription, body, {
    vapidDetails,
    TTL: KEEP_FOR_SECONDS,
    urgency: "high",
  });
  const earlier = subscription.authorization;
  const authorization =
    earlier && Date.now() - earlier.signedAt < REUSE_SIGNATURE_MS
      ? earlier
      : { header: request.headers.Authorization ?? "", signedAt: Date.now() };
  const { ok, status } = await deliver(request.endpoint, {
    headers: { ...request.headers, Authorization: authorization.header },
    body: request.body,
  });
  if (status === 404 || status === 410) {
    await deletePushSubscription(db, subscription);
    return true;
  }
  const message = `The push service at ${new URL(request.endpoint).host} refused a notification with HTTP ${status}.`;
  if (!ok) logFailure("sending a push", message, { subscriptionId, runId });
  if (!ok || subscription.lastFailure || authorization !== earlier) {
    const change = ok
      ? { authorization, lastFailure: null }
      : { authorization: null, lastFailure: { at: now(), message } };
    await updatePushSubscription(db, subscriptionId, change);
  }
  return status < 500 && status !== 429;
}

/** Push services want the sender's contact as an https or mailto address, and Apple's refuses one on localhost. */
function contactFor(origin: string): string {
  return origin.startsWith("https:") && new URL(origin).hostname !== "localhost"
    ? origin
    : "mailto:runhold@example.com";
}

/** A subscription ends with its token. */
async function subscriberOf(platform: Platform, subscription: PushSubscriptionRow): Promise<Principal | undefined> {
  try {
    return await reauthenticate(platform, subscription.tokenId);
  } catch (error) {
    if (!(error instanceof RunholdError)) throw error;
    await deletePushSubscription(platform.db, subscription);
    return undefined;
  }
}
