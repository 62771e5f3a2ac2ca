import { type ComputerRow, findComputer } from "../../src/db/computers.ts";
import { type Caller, reauthenticate } from "../../src/service/auth.ts";
import type { Platform } from "../../src/service/env.ts";

/** How long a result is reused. A revoked token may therefore work for this much longer. */
const REUSED_FOR_MS = 1000;

const answers = new Map<string, { value: unknown; askedAt: number }>();

/**
 * Lets the sockets of one isolate share what the database has just said, since many have the same token and computer.
 * Only finished reads are shared, because the runtime does not let one object await a promise of another.
 */
async function recently<T>(key: string, read: () => Promise<T>): Promise<T> {
  const askedAt = Date.now();
  for (const [other, answer] of answers) if (askedAt - answer.askedAt >= REUSED_FOR_MS) answers.delete(other);
  const known = answers.get(key);
  if (known) return known.value as T;
  const value = await read();
  answers.set(key, { value, askedAt });
  return value;
}

export function recentCaller(platform: Platform, tokenId: string): Promise<Caller> {
  return recently(tokenId, () => reauthenticate(platform, tokenId));
}

export function recentComputer({ db }: Platform, id: string): Promise<ComputerRow | undefined> {
  return recently(id, () => findComputer(db, id));
}
