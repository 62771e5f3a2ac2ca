import { and, eq, or } from "drizzle-orm";
import { runViewers } from "../domain/access.ts";
import type { Database } from "./database.ts";
import { computers, keyPairs, pushSubscriptions } from "./schema.ts";

export type PushSubscriptionRow = typeof pushSubscriptions.$inferSelect;
export type KeyPair = Pick<typeof keyPairs.$inferSelect, "publicKey" | "privateKey">;

/** A browser that subscribes again, perhaps as somebody else, replaces its old subscription. */
export function savePushSubscription(db: Database, row: PushSubscriptionRow): Promise<{ id: string }> {
  const { id: _, ...set } = row;
  return db
    .insert(pushSubscriptions)
    .values(row)
    .onConflictDoUpdate({ target: pushSubscriptions.endpoint, set })
    .returning({ id: pushSubscriptions.id })
    .get();
}

export function findPushSubscription(db: Database, id: string): Promise<PushSubscriptionRow | undefined> {
  return db.select().from(pushSubscriptions).where(eq(pushSubscriptions.id, id)).get();
}

/** The subscriptions of those who see a run, leaving out admins who have no part in it. */
export function pushSubscriptionsFor(db: Database, run: { user: string; targetId: string }): Promise<{ id: string }[]> {
  const owner = db.select({ owner: computers.owner }).from(computers).where(eq(computers.id, run.targetId));
  const viewers = runViewers<string | typeof owner>(run, { owner });
  const theirs = or(...viewers.map((viewer) => eq(pushSubscriptions.user, viewer)));
  return db.select({ id: pushSubscriptions.id }).from(pushSubscriptions).where(theirs);
}

export async function deletePushSubscription(
  db: Database,
  { id, user }: { id: string; user: string },
): Promise<boolean> {
  const own = and(eq(pushSubscriptions.id, id), eq(pushSubscriptions.user, user));
  return (await db.delete(pushSubscriptions).where(own).returning()).length > 0;
}

/**
 * Gives the service's key pair, and makes it the first time. It never changes, since browsers have subscribed with it.
 */
export async function vapidKeys(db: Database, generate: () => Promise<KeyPair>): Promise<KeyPair> {
  const saved = await db.select().from(keyPairs).where(eq(keyPairs.purpose, "vapid")).get();
  if (saved) return saved;
  const row = { purpose: "vapid" as const, ...(await generate()) };
  return db
    .insert(keyPairs)
    .values(row)
    .onConflictDoUpdate({ target: keyPairs.purpose, set: { purpose: "vapid" } })
    .returning()
    .get();
}
