import { and, eq, gt, isNotNull, lt, lte, min, ne, sql } from "drizzle-orm";
import { isAdmin, type Principal } from "../domain/access.ts";
import type { Firing } from "../wire/automations.ts";
import type { Page, PageQuery } from "../wire/common.ts";
import { byId, checkRowSize, type Database, newestFirst, now } from "./database.ts";
import { automations, firings } from "./schema.ts";

export type AutomationRow = typeof automations.$inferSelect;

/** How long a firing that started no run is listed. One that did is kept, so that a replay of it never starts another. */
const UNSTARTED_KEPT_MS = 30 * 24 * 60 * 60_000;

export function insertAutomation(db: Database, row: typeof automations.$inferInsert): Promise<AutomationRow> {
  return db.insert(automations).values(checkRowSize("An automation", row)).returning().get();
}

export function findAutomation(db: Database, id: string): Promise<AutomationRow | undefined> {
  return db.select().from(automations).where(eq(automations.id, id)).get();
}

export async function listAutomations(
  db: Database,
  principal: Principal,
  query: PageQuery,
): Promise<Page<AutomationRow>> {
  const pager = newestFirst(query, automations.createdAt, automations.id);
  const rows = await db
    .select()
    .from(automations)
    .where(and(isAdmin(principal) ? undefined : eq(automations.user, principal.user), pager.where))
    .orderBy(...pager.orderBy)
    .limit(pager.limit);
  return pager.page(rows, byId, (row) => row);
}

export async function updateAutomation(db: Database, id: string, change: Partial<AutomationRow>): Promise<void> {
  await db
    .update(automations)
    .set({ id, ...checkRowSize("An automation", change) })
    .where(eq(automations.id, id));
}

export async function deleteAutomation(db: Database, id: string): Promise<void> {
  await db.batch([
    db.delete(firings).where(eq(firings.automationId, id)),
    db.delete(automations).where(eq(automations.id, id)),
  ]);
}

export function dueAutomations(db: Database, limit: number): Promise<AutomationRow[]> {
  return db.select().from(automations).where(lte(automations.nextAt, now())).orderBy(automations.nextAt).limit(limit);
}

export async function earliestFiring(db: Database): Promise<string | undefined> {
  const row = await db
    .select({ at: min(automations.nextAt) })
    .from(automations)
    .where(isNotNull(automations.nextAt))
    .get();
  return row?.at ?? undefined;
}

/** It changes nothing if the schedule has been edited since `due` was read. */
export async function advanceSchedule(db: Database, id: string, due: string, nextAt: string | null): Promise<void> {
  await db
    .update(automations)
    .set({ nextAt })
    .where(and(eq(automations.id, id), eq(automations.nextAt, due)));
}

export async function findFiring(db: Database, id: string): Promise<Firing | undefined> {
  return (await db.select().from(firings).where(eq(firings.id, id)).get())?.view;
}

export function webhookFiringsSince(db: Database, automationId: string, since: string): Promise<{ at: string }[]> {
  const where = and(
    eq(firings.automationId, automationId),
    gt(firings.at, since),
    eq(sql`${firings.view} ->> 'cause'`, "webhook"),
  );
  return db.select({ at: firings.at }).from(firings).where(where);
}

/** A firing that failed also pauses its automation, since the next would fail in the same way. */
export async function recordFiring(db: Database, automationId: string, view: Firing): Promise<void> {
  const before = (times: number): string => new Date(Date.now() - times * UNSTARTED_KEPT_MS).toISOString();
  // The lower bound keeps this from reading every firing that has ever started a run.
  const isOld = and(
    gt(firings.at, before(1.25)),
    lt(firings.at, before(1)),
    ne(sql`${firings.view} ->> 'outcome'`, "started"),
  );
  const paused = view.outcome === "failed" && { enabled: false, nextAt: null };
  await db.batch([
    db.insert(firings).values({ id: view.id, automationId, view, at: view.at }).onConflictDoNothing(),
    db
      .update(automations)
      .set({ lastFiring: view, lastRunId: view.runId, ...paused })
      .where(eq(automations.id, automationId)),
    db.delete(firings).where(and(eq(firings.automationId, automationId), isOld)),
  ]);
}

export async function listFirings(db: Database, automationId: string, query: PageQuery): Promise<Page<Firing>> {
  const pager = newestFirst(query, firings.at, firings.id);
  const rows = await db
    .select()
    .from(firings)
    .where(and(eq(firings.automationId, automationId), pager.where))
    .orderBy(...pager.orderBy)
    .limit(pager.limit);
  return pager.page(
    rows,
    ({ at, id }) => [at, id],
    ({ view }) => view,
  );
}
