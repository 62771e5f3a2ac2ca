import { and, eq, gt, isNull, lte, or, type SQL } from "drizzle-orm";
import type { Token } from "../wire/access.ts";
import type { Page, PageQuery } from "../wire/common.ts";
import { byId, type Database, newestFirst, now } from "./database.ts";
import { codes, tokens } from "./schema.ts";

export type TokenRow = typeof tokens.$inferSelect;
export type CodeRow = typeof codes.$inferSelect;

export function tokenView({ id, user, scopes, name, expiresAt, createdAt }: TokenRow): Token {
  return { id, user, scopes, name, expiresAt, createdAt };
}

export async function insertToken(db: Database, row: TokenRow): Promise<void> {
  await db.insert(tokens).values(row);
}

function findUnexpired(db: Database, where: SQL): Promise<TokenRow | undefined> {
  const unexpired = or(isNull(tokens.expiresAt), gt(tokens.expiresAt, now()));
  return db.select().from(tokens).where(and(where, unexpired)).get();
}

export function findTokenByHash(db: Database, hash: string): Promise<TokenRow | undefined> {
  return findUnexpired(db, eq(tokens.hash, hash));
}

export function findToken(db: Database, id: string): Promise<TokenRow | undefined> {
  return findUnexpired(db, eq(tokens.id, id));
}

/** Only people's tokens. A computer's token is revoked by removing or re-pairing the computer. */
export async function listTokens(db: Database, query: PageQuery): Promise<Page<Token>> {
  const pager = newestFirst(query, tokens.createdAt, tokens.id);
  const where = and(isNull(tokens.targetId), pager.where);
  return pager.page(
    await db
      .select()
      .from(tokens)
      .where(where)
      .orderBy(...pager.orderBy)
      .limit(pager.limit),
    byId,
    tokenView,
  );
}

export async function deleteToken(db: Database, id: string): Promise<boolean> {
  const family = or(eq(tokens.id, id), eq(tokens.parentId, id));
  return (await db.delete(tokens).where(family).returning({ id: tokens.id })).length > 0;
}

export async function deleteComputerTokens(db: Database, targetId: string): Promise<void> {
  await db.delete(tokens).where(eq(tokens.targetId, targetId));
}

export async function insertCode(db: Database, row: CodeRow): Promise<void> {
  await db.batch([db.delete(codes).where(lte(codes.expiresAt, now())), db.insert(codes).values(row)]);
}

/** Gives the code's subject to exactly one caller. */
export async function takeCode(db: Database, purpose: CodeRow["purpose"], hash: string): Promise<string | undefined> {
  const usable = and(eq(codes.hash, hash), eq(codes.purpose, purpose), gt(codes.expiresAt, now()));
  const [code] = await db.delete(codes).where(usable).returning();
  return code?.subjectId;
}
