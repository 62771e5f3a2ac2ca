import { and, count, desc, eq, gt, lt, or, type SQL, sql } from "drizzle-orm";
import { cutoffsOf } from "../domain/retention.ts";
import type { Retention, RetentionPreview, Storage } from "../wire/retention.ts";
import type { Database } from "./database.ts";
import { retention, runs } from "./schema.ts";

const PREVIEWED_RUNS = 20;
const totals = { runs: count(), bytes: sql<number>`total(${runs.bytes})` };

export async function findRetention(db: Database): Promise<Retention> {
  const { closedDays = null, idleDays = null } = (await db.select().from(retention).get()) ?? {};
  return { closedDays, idleDays };
}

export async function saveRetention(db: Database, set: Retention): Promise<void> {
  await db
    .insert(retention)
    .values({ id: 1, ...set })
    .onConflictDoUpdate({ target: retention.id, set });
}

/** The same rule as `hasExpired`, for the listing. */
function expired(setting: Retention): SQL | undefined {
  const { closed, idle } = cutoffsOf(setting, Date.now());
  const hasNoWork = sql`${runs.view} ->> 'resumesAt' is null and coalesce(json_array_length(${runs.view}, '$.background'), 0) = 0`;
  return or(
    and(eq(runs.status, "closed"), lt(runs.updatedAt, closed)),
    and(eq(runs.status, "idle"), lt(runs.updatedAt, idle), hasNoWork),
  );
}

export async function previewRetention(db: Database, setting: Retention): Promise<RetentionPreview> {
  const [[total], latest] = await db.batch([
    db.select(totals).from(runs).where(expired(setting)),
    db
      .select({ view: runs.view })
      .from(runs)
      .where(expired(setting))
      .orderBy(desc(runs.updatedAt))
      .limit(PREVIEWED_RUNS),
  ]);
  return { runs: 0, bytes: 0, ...total, items: latest.map(({ view }) => view) };
}

/** In the order of their ids. `owner` is that of the run's computer. */
export function expiredRuns(
  db: Database,
  setting: Retention,
  after: string,
  limit: number,
): Promise<{ id: string; owner: string }[]> {
  const where = and(gt(runs.id, after), expired(setting));
  return db.select({ id: runs.id, owner: runs.owner }).from(runs).where(where).orderBy(runs.id).limit(limit);
}

export async function measureStorage(db: Database): Promise<Omit<Storage, "searchBytes">> {
  const [[total], { meta }] = await Promise.all([db.select(totals).from(runs), db.run(sql`select 1`)]);
  return { runs: total?.runs ?? 0, runBytes: total?.bytes ?? 0, databaseBytes: meta.size_after };
}
