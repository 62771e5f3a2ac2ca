/** A webhook that somebody sends to an automation: whether it is genuine and wanted, and how its body reaches the agent. */
import { Webhook as Signer } from "standardwebhooks";
import { hexToUint8Array, stringToBase64 } from "uint8array-extras";
import { attachmentBlock } from "../domain/attachment.ts";
import type { Match } from "../wire/automations.ts";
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
  return (isForm && new URLSearchParams(body).get("payload")) || body.replace(/^\uFEFF/, "");
}

/** The kind of event, which GitHub names only in a header. It goes in a file's name, so it must be one plain word. */
export function eventOf(headers: Headers): string | undefined {
  return headers.get("x-github-event")?.match(/^\w{1,64}$/)?.[0];
}

/** Why a delivery is not one that `match` asks for, if it is not. */
export function mismatchIn(payload: string, event: string | undefined, match: Match = {}): string | undefined {
  const isAmong = (wanted: Match[string], found?: string): boolean => [wanted].flat().some((it) => it === found);
  const inWords = (wanted: Match[string]): string => `"${[wanted].flat().join('" or "')}"`;
  const { "@event": wantedEvent, ...fields } = match;
  if (wantedEvent !== undefined && !isAmong(wantedEvent, event)) return `The event is not ${inWords(wantedEvent)}.`;
  if (Object.keys(fields).length === 0) return undefined;
  const parsed = hasTooManyValues(payload) ? undefined : parseJson(payload);
  if (!parsed?.ok) return "The body is not JSON, or has too many values to be matched.";
  const unmet = Object.entries(fields).find(([path, wanted]) => !isAmong(wanted, textAt(parsed.value, path)));
  return unmet && `The body's ${unmet[0]} is not ${inWords(unmet[1])}.`;
}

/** Undefined where the path leads to nothing, to an object or to a list. */
function textAt(json: unknown, path: string): string | undefined {
  const isContainer = (value: unknown): value is object => typeof value === "object" && value !== null;
  const step = (value: unknown, field: string): unknown =>
    isContainer(value) && Object.hasOwn(value, field) ? Reflect.get(value, field) : undefined;
  const found = path.split(".").reduce(step, json);
  return found === undefined || isContainer(found) ? undefined : String(found);
}

/** The file's name tells the agent the kind of event. */
export function attachmentOf(payload: string, event: string | undefined): PromptBlock {
  const [extension, mimeType] = /^\s*[{[]/.test(payload) ? ["json", "application/json"] : ["txt", "text/plain"];
  const name = `${event ? `webhook-${event}` : "webhook"}.${extension}`;
  // As bytes, since a computer also puts a short text file in front of the model, beside the prompt's words.
  return attachmentBlock(name, mimeType, stringToBase64(payload));
}
