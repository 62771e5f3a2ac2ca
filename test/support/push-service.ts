import { createECDH, randomBytes } from "node:crypto";
import ece from "http_ece";

/** The keys that a browser makes for a push subscription, and its way to read what is pushed to it. */
export function pushKeys() {
  const privateKey = createECDH("prime256v1");
  const keys = { p256dh: privateKey.generateKeys("base64url"), auth: randomBytes(16).toString("base64url") };
  const decrypt = (body: Buffer) =>
    String(ece.decrypt(body, { version: "aes128gcm", privateKey, authSecret: keys.auth }));
  return { keys, decrypt };
}
