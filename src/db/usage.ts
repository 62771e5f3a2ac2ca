import { and, gte, lt, or, type SQL, sql } from "drizzle-orm";
import type { BatchItem } from "drizzle-orm/batch";
import type { Principal } from "../domain/access.ts";
import { hourOf } from "../domain/run/spending.ts";
import type { HourlyUsage } from "../domain/run/state.ts";
import type { Run } from "../wire/runs.ts";
import type { UsageQuery, UsageTotal } from "../wire/spending.ts";
import type { Database } from "./database.ts";
import { runsSeenBy } from "./run-visibility.ts";
import { runs, usage } from "./schema.ts";

/** Each hour's row is replaced whole, so a write can be repeated. One from behind the run's own row changes nothing. */
export function upsertUsage(db: Database, run: Run, owner: SQL, hours: HourlyUsage[]): BatchItem<"sqlite"> {
  const rows = sql`select value ->> 'hour', ${run.id}, ${run.agent}, ${run.user}, ${owner}, ${run.targetId},
      value ->> 'inputTokens', value ->> 'outputTokens', value ->> '$.cost.amount', substr(value ->> '$.cost.currency', 1, 20),
      ${run.createdAt}
    from json_each(${JSON.stringify(hours)})
    where ${run.lastSeq} >= (select ${runs.lastSeq} from ${runs} where ${runs.id} = ${run.id})`;
  const replaced = ["inputTokens", "outputTokens", "cost", "currency"].map((name) => [
    name,
    sql.raw(`excluded.${name}`),
  ]);
  return db
    .insert(usage)
    .select(rows)
    .onConflictDoUpdate({ target: [usage.hour, usage.runId], set: Object.fromEntries(replaced) });
}

/** One total for each key and currency. Days are in their order, and anything else has the most tokens first. */
export async function totalUsage(db: Database, principal: Principal, query: UsageQuery): Promise<UsageTotal[]> {
  const { since, until, groupBy, utcOffset } = query;
  const day = sql`date(${usage.hour}, ${`${utcOffset} minutes`})`;
  const key = { day, agent: usage.agent, user: usage.user, target: usage.targetId }[groupBy];
  const parts = await db
    .select({
      key: sql<string>`${key}`.as("key"),
      currency: usage.currency,
      inputTokens: sql<number>`total(${usage.inputTokens})`,
      outputTokens: sql<number>`total(${usage.outputTokens})`,
      amount: sql<number>`round(total(${usage.cost}), 9)`.as("amount"),
    })
    .from(usage)
    .where(
      and(
        or(...runsSeenBy(principal, usage)),
        since ? gte(usage.hour, hourOf(new Date(since).toISOString())) : undefined,
        until ? lt(usage.hour, new Date(until).toISOString()) : undefined,
      ),
    )
    .groupBy(sql`key`, usage.currency)
    .orderBy(sql`key`, sql`amount desc`);
  const groups = [...Map.groupBy(parts, (part) => part.key).values()];
  const tokens = (group: UsagePart[]): number => group.reduce((sum, it) => sum + it.inputTokens + it.outputTokens, 0);
  return (groupBy === "day" ? groups : groups.sort((a, b) => tokens(b) - tokens(a))).flatMap(totalsOf);
}

interface UsagePart extends Pick<UsageTotal, "key" | "inputTokens" | "outputTokens"> {
  amount: number;
  currency: string | null;
}

/** The totals of one key. Tokens whose cost is unknown are counted with the first. */
function totalsOf(parts: UsagePart[]): UsageTotal[] {
  const unpriced = parts.find(({ currency }) => currency === null);
  const [first, ...rest] = parts.flatMap(({ amount, currency, ...tokens }) =>
    currency === null ? [] : { ...tokens, cost: { amount, currency } },
  );
  if (!unpriced) return first ? [first, ...rest] : [];
  const total: UsageTotal = {
    key: unpriced.key,
    inputTokens: unpriced.inputTokens + (first?.inputTokens ?? 0),
    outputTokens: unpriced.outputTokens + (first?.outputTokens ?? 0),
    cost: first?.cost,
    costIncomplete: first && true,
  };
  return [total, ...rest];
}
