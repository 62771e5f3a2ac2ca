import type { Context } from "hono";
import { findAutomation } from "../../db/automations.ts";
import { platformOf } from "../../service/env.ts";
import { attachmentOf, mismatchIn, payloadOf, verifyDelivery } from "../../service/inbound-webhooks.ts";
import { RunholdError, unwrap } from "../../wire/errors.ts";
import { limits } from "../../wire/limits.ts";
import { mayBeLarge, readText, serveInObject } from "../body.ts";
import type { AppEnv } from "../operation.ts";

/** Its credential is the body's signature. What is genuine and unwanted gets a 200, so that its sender does not retry. */
export async function receiveWebhook(c: Context<AppEnv>): Promise<Response> {
  const platform = platformOf(c.env);
  const automation = await findAutomation(platform.db, String(c.req.param("id")).slice(0, 200));
  if (!automation?.secret || !("webhook" in automation.when))
    throw new RunholdError("not_found", "No automation takes webhooks at this address.");
  if (mayBeLarge(c.req, limits.webhookBytes) && !c.env.isHeavy) return serveInObject(c);

  const { headers } = c.req.raw;
  const body = await readText(c.req, limits.webhookBytes);
  const key = await verifyDelivery(automation.secret, headers, body);
  const ignored = (reason: string): Response => c.json({ outcome: "ignored", reason });
  if (headers.get("x-github-event") === "ping") return ignored("The signature is right. A ping starts no run.");
  if (!automation.enabled) return ignored("The automation is paused.");
  const payload = payloadOf(headers, body);
  const mismatch = mismatchIn(payload, automation.when.match);
  if (mismatch) return ignored(`The body's ${mismatch} is not "${automation.when.match?.[mismatch]}".`);
  const trigger = { cause: "webhook", key, attachment: attachmentOf(payload) } as const;
  return c.json(unwrap(await platform.scheduler().fire(automation.id, trigger)));
}
