import { type AnyColumn, and, eq, gt, ne, type SQL } from "drizzle-orm";
import { isAdmin, type Principal, runViewers } from "../domain/access.ts";
import { runs } from "./schema.ts";

/** Leaves out what belonged to an earlier user of the same name. */
export function madeSince({ since }: Principal, createdAt: AnyColumn): SQL | undefined {
  return since ? gt(createdAt, since) : undefined;
}

/**
 * Conditions on `runs` that together select the runs which a person sees. No run meets two of them, and each matches
 * an index. An admin's one condition is undefined, which selects every run.
 */
export function runsSeenBy(
  principal: Principal,
  table: { user: AnyColumn; owner: AnyColumn; createdAt: AnyColumn } = runs,
): (SQL | undefined)[] {
  if (isAdmin(principal)) return [undefined];
  const viewers = runViewers(table, table);
  return viewers.map((viewer, index) =>
    and(
      eq(viewer, principal.user),
      madeSince(principal, table.createdAt),
      ...viewers.slice(0, index).map((earlier) => ne(earlier, viewer)),
    ),
  );
}
