import { and, eq, isNull, lt, or } from "drizzle-orm";
import { type Database, now } from "./database.ts";
import { keptAnswers } from "./schema.ts";

const KEEP_FOR_MS = 24 * 60 * 60_000;
/** Longer than any request takes. A claim that is older and has no answer belongs to one that was cut off. */
const ABANDONED_AFTER_MS = 3 * 60_000;

const before = (ms: number): string => new Date(Date.now() - ms).toISOString();

/** Undefined if this request is the first with its id, and otherwise what the first has left. */
export async function claimAnswer(
  db: Database,
  id: string,
  fingerprint: string,
): Promise<typeof keptAnswers.$inferSelect | undefined> {
  const { createdAt, answer } = keptAnswers;
  const [, [earlier]] = await db.batch([
    db
      .delete(keptAnswers)
      .where(or(lt(createdAt, before(KEEP_FOR_MS)), and(isNull(answer), lt(createdAt, before(ABANDONED_AFTER_MS))))),
    db.select().from(keptAnswers).where(eq(keptAnswers.id, id)),
    db.insert(keptAnswers).values({ id, fingerprint, createdAt: now() }).onConflictDoNothing(),
  ]);
  return earlier;
}

export async function keepAnswer(db: Database, id: string, answer: string): Promise<void> {
  await db.update(keptAnswers).set({ answer }).where(eq(keptAnswers.id, id));
}

export async function dropAnswer(db: Database, id: string): Promise<void> {
  await db.delete(keptAnswers).where(eq(keptAnswers.id, id));
}
