import { type AnyColumn, desc, type SQL, sql } from "drizzle-orm";
import { type DrizzleD1Database, drizzle } from "drizzle-orm/d1";
import type { Page, PageQuery } from "../wire/common.ts";
import { RunholdError } from "../wire/errors.ts";
import { byteLength } from "../wire/json.ts";
import { limits, MiB } from "../wire/limits.ts";

export type Database = DrizzleD1Database;

export function database(binding: D1Database): Database {
  return drizzle(binding);
}

/** Production refuses a row past 2 MB with an error that names nothing, and local D1 does not refuse it at all. */
export function checkRowSize<Row>(what: string, row: Row): Row {
  if (byteLength(JSON.stringify(row)) <= limits.definitionBytes) return row;
  throw new RunholdError("too_large", `${what} may be ${limits.definitionBytes / MiB} MiB at most. Make it smaller.`);
}

export interface Pager {
  where: SQL | undefined;
  orderBy: SQL[];
  limit: number;
  /** Makes a page from the rows of a query that used `where`, `orderBy` and `limit`. */
  page<Row, Item>(
    rows: Row[],
    keyOf: (row: Row) => [time: string, tie: string | number],
    view: (row: Row) => Item,
  ): Page<Item>;
}

/** Pages by key rather than by offset, so that a page costs the same however deep it lies. */
export function newestFirst({ limit, cursor }: PageQuery, time: AnyColumn, tie: AnyColumn): Pager {
  const [, before, key] = cursor?.match(/^(\d{4}-[^~]+)~(.+)$/) ?? [];
  if (cursor && !key)
    throw new RunholdError("invalid_request", "cursor: pass the `next` of the page before, unchanged.");
  return {
    where: key ? sql`(${time}, ${tie}) < (${before}, ${key})` : undefined,
    orderBy: [desc(time), desc(tie)],
    limit: limit + 1,
    page(rows, keyOf, view) {
      const last = rows.length > limit ? rows[limit - 1] : undefined;
      return { items: rows.slice(0, limit).map(view), next: last ? keyOf(last).join("~") : null };
    },
  };
}

export function byId({ createdAt, id }: { createdAt: string; id: string }): [string, string] {
  return [createdAt, id];
}

export function now(): string {
  return new Date().toISOString();
}
