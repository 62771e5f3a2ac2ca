/** A webhook that somebody sends to an automation: whether it is genuine and wanted, and how its body reaches the agent. */
import { Webhook as Signer } from "standardwebhooks";
import { hexToUint8Array, stringToBase64 } from "uint8array-extras";
import { attachmentBlock } from "../domain/attachment.ts";
import type { PromptBlock } from "../wire/content.ts";
import { RunholdError } from "../wire/errors.ts";
import { hasTooManyValues, parseJson } from "../wire/json.ts";
import { digest } from "./ids.ts";

/** Refuses a delivery that the secret did not sign. Gives a key that is the same for every repeat of it. */
export async function verifyDelivery(secret: string, headers: Headers, body: string): Promise<string> {
  const [, github] = /^sha256=([0-9a-f]{64})$/i.exec(headers.get("x-hub-signature-256") ?? "") ?? [];
  // GitHub signs the body alone, so anybody could replay it under another delivery id.
  if (github && (await isSignedByGitHub(secret, github, body))) return digest(body);
  try {
    new Signer(secret).verify(body, Object.fromEntries(headers), { jsonParse: false });
    return headers.get("webhook-id") ?? "";
  } catch {
    throw new RunholdError(
      "invalid_signature",
      "The signature is missing, wrong or over 5 minutes old. Sign the body with the automation's secret, as Standard Webhooks or GitHub does.",
    );
  }
}

async function isSignedByGitHub(secret: string, signature: string, body: string): Promise<boolean> {
  const encoder = new TextEncoder();
  const key = await crypto.subtle.importKey("raw", encoder.encode(secret), { name: "HMAC", hash: "SHA-256" }, false, [
    "verify",
  ]);
  return crypto.subtle.verify("HMAC", key, hexToUint8Array(signature), encoder.encode(body));
}

/** GitHub's default is a form whose one field holds the JSON. */
export function payloadOf(headers: Headers, body: string): string {
  const isForm = headers.has("x-github-event") && headers.get("content-type")?.includes("x-www-form-urlencoded");
  return (isForm && new URLSearchParams(body).get("payload")) || body;
}

/** The first field of `match` that the payload does not have with that value, if there is one. */
export function mismatchIn(payload: string, match: Record<string, string> = {}): string | undefined {
  const parsed = Object.keys(match).length > 0 && !hasTooManyValues(payload) ? parseJson(payload) : undefined;
  const valueAt = (path: string): unknown =>
    path
      .split(".")
      .reduce<unknown>((value, field) => Reflect.get(Object(value), field), parsed?.ok ? parsed.value : {});
  return Object.keys(match).find((path) => String(valueAt(path)) !== match[path]);
}

export function attachmentOf(payload: string): PromptBlock {
  const [name, mimeType] = /^\s*[{[]/.test(payload)
    ? ["webhook.json", "application/json"]
    : ["webhook.txt", "text/plain"];
  // As bytes, since a computer also puts a short text file in front of the model, beside the prompt's words.
  return attachmentBlock(name, mimeType, stringToBase64(payload));
}
