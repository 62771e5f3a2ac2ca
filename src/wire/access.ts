import * as z from "zod";
import { Label, Moment, Timestamp, UserName } from "./common.ts";

export const Scope = z.enum([
  "admin",
  "workspace_read",
  "workspace_write",
  "run_read",
  "run_write",
  "interaction_respond",
]);
export type Scope = z.infer<typeof Scope>;

export const NewToken = z.strictObject({
  user: UserName,
  scopes: z.array(Scope),
  name: Label.nullish(),
  expiresAt: Moment.nullish(),
});
export type NewToken = z.infer<typeof NewToken>;

export const Token = z
  .object({
    id: z.string(),
    user: z.string(),
    scopes: z.array(Scope),
    name: z.string().nullable(),
    expiresAt: Timestamp.nullable(),
    createdAt: Timestamp,
  })
  .meta({ id: "Token" });
export type Token = z.infer<typeof Token>;

/** The only time that the secret is shown. */
export const IssuedToken = Token.extend({ token: z.string() }).meta({ id: "IssuedToken" });
export type IssuedToken = z.infer<typeof IssuedToken>;

/** A user is a name that has a token, a computer or a share of one. */
export const User = z
  .object({ name: z.string(), tokens: z.int(), computers: z.int(), shares: z.int() })
  .meta({ id: "User" });
export type User = z.infer<typeof User>;

export const Me = z.object({ user: z.string(), scopes: z.array(Scope), tokenId: z.string() }).meta({ id: "Me" });
export type Me = z.infer<typeof Me>;

export const SignInLink = z.object({ url: z.string(), expiresAt: Timestamp });
export type SignInLink = z.infer<typeof SignInLink>;

export const SignIn = z.object({ code: z.string().max(100), name: Label.optional() });

export const Health = z.object({ ok: z.literal(true), version: z.string(), linkVersion: z.int() });
export type Health = z.infer<typeof Health>;
