import { eq, getTableColumns, getTableName, gt, is, sql } from "drizzle-orm";
import { SQLiteTable } from "drizzle-orm/sqlite-core";
import type { Row } from "../wire/backup.ts";
import type { Page } from "../wire/common.ts";
import { RunholdError } from "../wire/errors.ts";
import { type Database, now } from "./database.ts";
import * as schema from "./schema.ts";

const { automations, codes, keptAnswers, restores, tokens, computers, runs, revisions, folders } = schema;

const PAGE_ROWS = 50;

/** These hold only what lasts minutes or a day, or what is about this very service. */
const LEFT_OUT: unknown[] = [codes, keptAnswers, restores];

const tables = Object.values<unknown>(schema)
  .filter((table): table is SQLiteTable => is(table, SQLiteTable) && !LEFT_OUT.includes(table))
  .sort((a, b) => Number(a === tokens) - Number(b === tokens));

export const backedUpTables: string[] = tables.map(getTableName);

function tableNamed(name: string): SQLiteTable {
  const table = tables[backedUpTables.indexOf(name)];
  if (table) return table;
  throw new RunholdError("not_found", `There is no table "${name}". A backup has: ${backedUpTables.join(", ")}.`);
}

export async function readRows(db: Database, name: string, after: number): Promise<Page<Row>> {
  const table = tableNamed(name);
  const rowid = sql<number>`rowid`;
  const rows = await db
    .select({ rowid, ...getTableColumns(table) })
    .from(table)
    .where(gt(rowid, after))
    .orderBy(rowid)
    .limit(PAGE_ROWS);
  const last = rows[PAGE_ROWS - 1];
  return { items: rows.map(({ rowid: _, ...row }) => row), next: last ? String(last.rowid) : null };
}

/** The service that made the backup may still be firing its automations, so they arrive paused. */
const PAUSED = { enabled: false, nextAt: null, attendAt: null };

/** A row that is there already stays as it is, so that loading can be repeated. */
export async function loadRows(db: Database, name: string, rows: Row[]): Promise<void> {
  const table = tableNamed(name);
  const [first, ...rest] = rows.map((row) =>
    db
      .insert(table)
      .values(table === automations ? { ...row, ...PAUSED } : row)
      .onConflictDoNothing(),
  );
  if (first) await db.batch([first, ...rest]);
}

/** The kinds of thing that a backup would be mixed up with. Tokens are not, so an admin may have signed in already. */
export async function thingsInTheWay(db: Database): Promise<string[]> {
  const kinds = Object.entries({ runs, computers, agents: revisions, folders });
  const found = await Promise.all(kinds.map(([, table]) => db.select({ one: sql`1` }).from(table).limit(1)));
  return kinds.filter((_, index) => found[index]?.length).map(([kind]) => kind);
}

export function findRestore(db: Database, backupId: string): Promise<typeof restores.$inferSelect | undefined> {
  return db.select().from(restores).where(eq(restores.backupId, backupId)).get();
}

export async function insertRestore(db: Database, backupId: string): Promise<void> {
  await db.insert(restores).values({ backupId }).onConflictDoNothing();
}

export async function markRestored(db: Database, backupId: string): Promise<void> {
  await db.update(restores).set({ finishedAt: now() }).where(eq(restores.backupId, backupId));
}
