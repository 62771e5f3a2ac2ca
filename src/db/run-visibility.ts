import { type AnyColumn, and, eq, ne, type SQL } from "drizzle-orm";
import { isAdmin, type Principal, runViewers } from "../domain/access.ts";
import { runs } from "./schema.ts";

/**
 * Conditions on `runs` that together select the runs which a person sees. No run meets two of them, and each matches
 * an index. An admin's one condition is undefined, which selects every run.
 */
export function runsSeenBy(
  principal: Principal,
  table: { user: AnyColumn; owner: AnyColumn } = runs,
): (SQL | undefined)[] {
  if (isAdmin(principal)) return [undefined];
  const viewers = runViewers(table, table);
  return viewers.map((viewer, index) =>
    and(eq(viewer, principal.user), ...viewers.slice(0, index).map((earlier) => ne(earlier, viewer))),
  );
}
