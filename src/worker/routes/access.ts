import * as z from "zod";
import { findDependents } from "../../db/dependents.ts";
import { deleteToken, listTokens, signOut, tokenView } from "../../db/tokens.ts";
import { deleteUser, isKnownUser, listUsers } from "../../db/users.ts";
import { ADMIN, issueCode, issueToken, reauthenticate, redeemCode } from "../../service/auth.ts";
import { stopAutomations, TOKEN_ENDED } from "../../service/stop-automations.ts";
import { UserName } from "../../wire/common.ts";
import { RunholdError, unwrap } from "../../wire/errors.ts";
import { parseAs } from "../../wire/json.ts";
import { LINK_VERSION } from "../../wire/link.ts";
import { VERSION } from "../../wire/version.ts";
import { clearSessionCookie, originOf, requireOwnOrigin, setSessionCookie } from "../credentials.ts";
import { handlersFor } from "../operation.ts";
import { closeRunsOn, recallLeases } from "../outages.ts";

const UserPath = z.object({ name: UserName });

export const accessHandlers = handlersFor({
  async health() {
    return { ok: true, version: VERSION, linkVersion: LINK_VERSION };
  },

  async me({ caller: { user, scopes, tokenId } }) {
    return { user, scopes, tokenId };
  },

  async createToken({ platform, body }) {
    const expiresAt = body.expiresAt ? new Date(body.expiresAt).toISOString() : null;
    const { row, secret } = await issueToken(platform, { ...body, expiresAt });
    return { ...tokenView(row), token: secret };
  },

  listTokens({ platform, query }) {
    return listTokens(platform.db, query);
  },

  async deleteToken({ c, platform, caller, params }) {
    const dependents = await findDependents(platform.db, caller, { on: "token", id: params.id });
    await recallLeases(c);
    if (await deleteToken(platform.db, params.id)) return stopAutomations(platform, dependents, TOKEN_ENDED);
    throw new RunholdError("not_found", `There is no token "${params.id}". List them with: runhold tokens`);
  },

  async listUsers({ platform }) {
    return { items: await listUsers(platform.db), next: null };
  },

  async deleteUser({ c, platform, caller, params }) {
    const { name } = unwrap(parseAs(UserPath, params));
    if (name === ADMIN.user) {
      const fix = "Replace its token with: runhold deploy --new-token";
      throw new RunholdError("forbidden", `The user "${name}" is the service's own, and cannot be removed. ${fix}`);
    }
    if (name === caller.user) throw new RunholdError("forbidden", "You cannot remove yourself. Ask another admin.");
    if (!(await isKnownUser(platform.db, name)))
      throw new RunholdError("not_found", `There is no user "${name}". List them with: runhold users`);
    const dependents = await findDependents(platform.db, caller, { on: "user", id: name });
    await recallLeases(c);
    await closeRunsOn(c, await deleteUser(platform.db, name), caller);
    await stopAutomations(platform, dependents, `The user ${name} has been removed, with their computers.`);
  },

  async createSignInLink({ c, platform, caller }) {
    const { code, expiresAt } = await issueCode(platform, "sign_in", caller.tokenId);
    // A fragment is sent to no server, so a link preview cannot use the code up.
    return { url: `${originOf(c.req)}/sign-in#${code}`, expiresAt };
  },

  async signIn({ c, platform, body }) {
    requireOwnOrigin(c.req);
    const inviter = await reauthenticate(platform, await redeemCode(platform, "sign_in", body.code));
    const grant = { ...inviter, name: body.name ?? "Browser", parentId: inviter.tokenId };
    const { row, secret } = await issueToken(platform, grant);
    setSessionCookie(c, secret);
    return { user: row.user, scopes: row.scopes, tokenId: row.id };
  },

  async signOut({ c, platform, caller }) {
    if (caller.parentId) {
      await recallLeases(c);
      await signOut(platform.db, caller.tokenId, caller.parentId);
    }
    clearSessionCookie(c);
  },
});
