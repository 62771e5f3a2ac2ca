/** Makes any creating request safe to repeat: under one `Idempotency-Key` it is carried out once, and answered the same. */
import { base64ToUint8Array, concatUint8Arrays, uint8ArrayToBase64 } from "uint8array-extras";
import { claimAnswer, dropAnswer, keepAnswer } from "../db/kept-answers.ts";
import { repeat } from "../domain/run/turns.ts";
import type { Platform } from "../service/env.ts";
import { digestOfJson } from "../service/ids.ts";
import { pack, unpack } from "../service/packed.ts";
import { RunholdError, unwrap } from "../wire/errors.ts";

const NONCE_BYTES = 12;

/** `scope` names the caller, the route and the key. `request` is what must be the same in a repeat. */
export async function once<Answer>(
  { db }: Platform,
  scope: string[],
  request: unknown,
  act: () => Promise<Answer>,
): Promise<Answer> {
  const [id, fingerprint, key] = await Promise.all([
    digestOfJson(scope),
    digestOfJson([scope, request]),
    keyFrom(scope),
  ]);
  const earlier = await claimAnswer(db, id, fingerprint);
  if (earlier) {
    unwrap(repeat({ key: id, fingerprint: earlier.fingerprint }, { key: id, fingerprint }));
    if (earlier.answer === null)
      throw new RunholdError("unreachable", "The same request is still under way. Try again shortly.");
    const sealed = base64ToUint8Array(earlier.answer);
    const iv = sealed.subarray(0, NONCE_BYTES);
    return unpack(
      new Uint8Array(await crypto.subtle.decrypt({ name: "AES-GCM", iv }, key, sealed.subarray(NONCE_BYTES))),
    );
  }
  const answer = await act().catch(async (error) => {
    await dropAnswer(db, id);
    throw error;
  });
  const iv = crypto.getRandomValues(new Uint8Array(NONCE_BYTES));
  const encrypted = new Uint8Array(await crypto.subtle.encrypt({ name: "AES-GCM", iv }, key, pack(answer)));
  await keepAnswer(db, id, uint8ArrayToBase64(concatUint8Arrays([iv, encrypted])));
  return answer;
}

/** An answer may hold a new token or secret. The caller's key is never stored, so the database alone cannot reveal it. */
async function keyFrom(scope: string[]): Promise<CryptoKey> {
  const bytes = await crypto.subtle.digest("SHA-256", pack(["encryption", scope]));
  return crypto.subtle.importKey("raw", bytes, "AES-GCM", false, ["encrypt", "decrypt"]);
}
