import { and, eq, gt, inArray, lte, ne, or, type SQL, sql } from "drizzle-orm";
import type { Principal } from "../domain/access.ts";
import { plain } from "../domain/names.ts";
import type { UsagePeriod } from "../domain/run/state.ts";
import type { Page } from "../wire/common.ts";
import type { Interaction } from "../wire/interactions.ts";
import type { Run, RunQuery } from "../wire/runs.ts";
import { computersSeenBy } from "./computers.ts";
import { type Database, newestFirst } from "./database.ts";
import { upsertInteraction } from "./interactions.ts";
import { runsSeenBy } from "./run-visibility.ts";
import { computers, interactions, runs } from "./schema.ts";
import { deleteWholeHours, upsertUsage } from "./usage.ts";

/** What a run's row holds and never shows: its size, and other names for its `workdir` by which it can be found. */
type Unshown = Pick<typeof runs.$inferSelect, "askedWorkdir" | "realWorkdir" | "bytes">;

/**
 * Writes the run and its interactions together, so that a listing never shows a blocked run without its question.
 * Gives the owner of the run's computer, if the row has changed.
 */
export async function indexRun(
  db: Database,
  view: Run,
  unshown: Unshown,
  changed: { interactions: Interaction[]; usage: UsagePeriod[]; isAllUsage: boolean },
): Promise<string | undefined> {
  const { id, threadId, agent, user, targetId, status, lastSeq, createdAt } = view;
  const owner = sql`(select ${computers.owner} from ${computers} where ${computers.id} = ${targetId})`;
  const plainTitle = plain(view.title ?? "");
  const upsertRun = db
    .insert(runs)
    .values({ id, threadId, agent, user, owner, targetId, ...unshown, plainTitle, status, lastSeq, view, createdAt })
    .onConflictDoUpdate({
      target: runs.id,
      set: { status, lastSeq, view, plainTitle, realWorkdir: unshown.realWorkdir, bytes: unshown.bytes },
      // A late write never takes the row backwards, and a repeated one costs nothing.
      setWhere: and(lte(runs.lastSeq, lastSeq), sql`(${runs.view} <> excluded.view or ${runs.plainTitle} is null)`),
    })
    .returning({ owner: runs.owner });
  const [[written]] = await db.batch([
    upsertRun,
    ...changed.interactions.map((interaction) => upsertInteraction(db, interaction)),
    ...(changed.isAllUsage ? [deleteWholeHours(db, view, changed.usage)] : []),
    ...(changed.usage.length > 0 ? [upsertUsage(db, view, owner, changed.usage)] : []),
  ]);
  return written?.owner;
}

/** With `keptFor`, the run's interactions stay listed for that user. Gives the owner of its computer, if it was listed. */
export async function unindexRun(db: Database, id: string, keptFor?: string): Promise<string | undefined> {
  const change = keptFor ? db.update(interactions).set({ keptFor }) : db.delete(interactions);
  const [, [removed]] = await db.batch([
    change.where(eq(interactions.runId, id)),
    db.delete(runs).where(eq(runs.id, id)).returning({ owner: runs.owner }),
  ]);
  return removed?.owner;
}

export interface RunFilter extends RunQuery {
  folderId?: string;
  workdir?: string;
  /** Leaves out the runs on computers that are no longer shared with the caller. */
  reachable?: boolean;
}

export interface ListedRun {
  run: Run;
  /** The caller owns the run's computer or has a share of it. */
  reachable: boolean;
}

function matching(filter: RunFilter): SQL | undefined {
  const field = (name: keyof Run): SQL => sql`json_extract(${runs.view}, ${`$.${name}`})`;
  const { status, agent, targetId, threadId, automationId, folderId, workdir, q } = filter;
  const title = sql`coalesce(${runs.plainTitle}, lower(${field("title")}))`;
  return and(
    status ? eq(runs.status, status) : undefined,
    agent ? eq(runs.agent, agent) : undefined,
    targetId ? eq(runs.targetId, targetId) : undefined,
    threadId ? eq(runs.threadId, threadId) : undefined,
    automationId ? eq(runs.automationId, automationId) : undefined,
    folderId ? eq(field("folderId"), folderId) : undefined,
    workdir
      ? or(eq(runs.askedWorkdir, workdir), eq(field("workdir"), workdir), eq(runs.realWorkdir, workdir))
      : undefined,
    // Not LIKE, whose patterns D1 limits to 50 bytes.
    q ? sql`(instr(${title}, ${plain(q)}) > 0 or instr(${runs.id}, lower(${q})) in (1, 5))` : undefined,
  );
}

export async function listRuns(db: Database, principal: Principal, filter: RunFilter): Promise<Page<ListedRun>> {
  const sortedBy = filter.sort === "activity" ? "updatedAt" : "createdAt";
  const pager = newestFirst(filter, runs[sortedBy], runs.id);
  const reachable = computersSeenBy(principal) ?? sql`1`;
  const select = (whose: SQL | undefined): Promise<ListedRun[]> =>
    db
      .select({ run: runs.view, reachable: sql`${reachable}`.mapWith(Boolean) })
      .from(runs)
      .leftJoin(computers, eq(computers.id, runs.targetId))
      .where(and(whose, matching(filter), filter.reachable ? reachable : undefined, pager.where))
      .orderBy(...pager.orderBy)
      .limit(pager.limit);
  const keyOf = ({ run }: ListedRun): [string, string] => [run[sortedBy], run.id];
  // One query with an OR would sort all of a user's runs. Separate queries each read one page of an index.
  const rows = (await Promise.all(runsSeenBy(principal).map(select))).flat();
  rows.sort((a, b) => (keyOf(a).join() < keyOf(b).join() ? 1 : -1));
  return pager.page(rows, keyOf, (row) => row);
}

export async function listedRuns(db: Database, ids: string[]): Promise<Run[]> {
  // D1 takes only 100 parameters, so the ids go as one.
  const isAmong = sql`${runs.id} IN (SELECT value FROM json_each(${JSON.stringify(ids)}))`;
  return (await db.select({ view: runs.view }).from(runs).where(isAmong)).map(({ view }) => view);
}

/** The runs that an earlier user of this name could see. */
export async function runIdsOfNamesake(db: Database, { user, since }: Principal): Promise<string[]> {
  if (!since) return [];
  const where = and(or(eq(runs.user, user), eq(runs.owner, user)), lte(runs.createdAt, since));
  return (await db.select({ id: runs.id }).from(runs).where(where)).map(({ id }) => id);
}

export async function openRunIdsOn(db: Database, targetId: string, limit: number): Promise<string[]> {
  const open = and(eq(runs.targetId, targetId), ne(runs.status, "closed"));
  return (await db.select({ id: runs.id }).from(runs).where(open).limit(limit)).map(({ id }) => id);
}

/** By id. A run that is not listed is left out. */
export async function runTitles(db: Database, ids: string[]): Promise<Map<string, string | null>> {
  const rows = await db
    .select({ id: runs.id, title: sql<string | null>`${runs.view} ->> 'title'` })
    .from(runs)
    .where(inArray(runs.id, sql`(select value from json_each(${JSON.stringify(ids)}))`));
  return new Map(rows.map(({ id, title }) => [id, title]));
}

/** The runs whose rows an earlier release wrote last, in the order of their ids. */
export async function outdatedRunIds(db: Database, after: string, limit: number): Promise<string[]> {
  const where = and(gt(runs.id, after), sql`${runs.plainTitle} is null`);
  return (await db.select({ id: runs.id }).from(runs).where(where).orderBy(runs.id).limit(limit)).map(({ id }) => id);
}
