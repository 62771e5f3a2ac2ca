/** Which automations cannot run without a given token, user, agent, folder, computer or share. */
import { and, eq, inArray, isNotNull, ne, or, type SQL, sql } from "drizzle-orm";
import { isAdmin, type Principal } from "../domain/access.ts";
import type { Dependency, DependentAutomation } from "../wire/automations.ts";
import type { Database } from "./database.ts";
import { madeSince } from "./run-visibility.ts";
import { automations, computers, folders, tokens } from "./schema.ts";
import { familyOf } from "./tokens.ts";

/** An admin needs no share. The service's own token has no row. */
const actsAsGuest = sql`${tokens.id} is not null and 'admin' not in (select value from json_each(${tokens.scopes}))`;

const CONDITIONS: Record<Dependency["on"], (id: string) => SQL | undefined> = {
  token: (id) => inArray(automations.tokenId, familyOf(id)),
  user: (name) => or(eq(automations.user, name), eq(computers.owner, name)),
  agent: (name) => sql`${automations.run} ->> 'agent' = ${name}`,
  folder: (id) => eq(folders.id, id),
  target: (id) => eq(computers.id, id),
  share: (id) => and(eq(computers.id, id), ne(automations.user, computers.owner), actsAsGuest),
};

/** Only those that would fire again, and for somebody who is no admin, only those on their own computers. */
export function findDependents(
  db: Database,
  principal: Principal,
  { on, id }: Dependency,
): Promise<DependentAutomation[]> {
  const firesAgain = and(
    eq(automations.enabled, true),
    or(isNotNull(automations.nextAt), isNotNull(automations.secret)),
  );
  const isOnOwnComputer = and(eq(computers.owner, principal.user), madeSince(principal, computers.createdAt));
  return db
    .select({ id: automations.id, name: automations.name, user: automations.user })
    .from(automations)
    .leftJoin(tokens, eq(tokens.id, automations.tokenId))
    .leftJoin(folders, sql`${folders.id} = ${automations.run} ->> 'folderId'`)
    .leftJoin(computers, sql`${computers.id} = coalesce(${folders.targetId}, ${automations.run} ->> 'targetId')`)
    .where(and(firesAgain, CONDITIONS[on](id), isAdmin(principal) ? undefined : isOnOwnComputer))
    .orderBy(automations.createdAt);
}
