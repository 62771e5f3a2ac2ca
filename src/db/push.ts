import { and, eq, or } from "drizzle-orm";
import { runViewers } from "../domain/access.ts";
import type { PushRegistration } from "../wire/integrations.ts";
import type { Database } from "./database.ts";
import { computers, keyPairs, pushSubscriptions } from "./schema.ts";

export type PushSubscriptionRow = typeof pushSubscriptions.$inferSelect;
export type KeyPair = Pick<typeof keyPairs.$inferSelect, "publicKey" | "privateKey">;

/**
 * A browser that subscribes again replaces its old subscription. Undefined if the endpoint is another user's, whom a
 * takeover would silence.
 */
export async function savePushSubscription(
  db: Database,
  row: typeof pushSubscriptions.$inferInsert,
): Promise<PushRegistration | undefined> {
  const { id: _, ...set } = row;
  const [saved] = await db
    .insert(pushSubscriptions)
    .values(row)
    .onConflictDoUpdate({ target: pushSubscriptions.endpoint, set, setWhere: eq(pushSubscriptions.user, row.user) })
    .returning({ id: pushSubscriptions.id, lastFailure: pushSubscriptions.lastFailure });
  return saved;
}

export async function updatePushSubscription(
  db: Database,
  id: string,
  change: Pick<PushSubscriptionRow, "authorization" | "lastFailure">,
): Promise<void> {
  await db.update(pushSubscriptions).set(change).where(eq(pushSubscriptions.id, id));
}

export function findPushSubscription(db: Database, id: string): Promise<PushSubscriptionRow | undefined> {
  return db.select().from(pushSubscriptions).where(eq(pushSubscriptions.id, id)).get();
}

export function pushSubscriptionsOf(db: Database, user: string): Promise<PushSubscriptionRow[]> {
  return db.select().from(pushSubscriptions).where(eq(pushSubscriptions.user, user));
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
