import type { HonoRequest } from "hono";
import {
  type ComputerRow,
  deleteComputer,
  findPrimary,
  insertComputer,
  listComputers,
  makePrimary,
  updateComputer,
} from "../../db/computers.ts";
import { foldersOn } from "../../db/folders.ts";
import { deleteComputerTokens, isPaired } from "../../db/tokens.ts";
import { actingAs, checkGate, type Principal } from "../../domain/access.ts";
import { pairingCommand } from "../../domain/pairing-command.ts";
import { issueCode, issueToken, redeemCode } from "../../service/auth.ts";
import { askComputer, ownComputer, presentComputer, visibleComputer } from "../../service/computers.ts";
import { requireRevision } from "../../service/create-run.ts";
import type { Platform } from "../../service/env.ts";
import { newId } from "../../service/ids.ts";
import { requireSessionOwner } from "../../service/import-session.ts";
import { type Computer, DirectoryListing, type PairingComputer } from "../../wire/computers.ts";
import { RunholdError, unwrap } from "../../wire/errors.ts";
import { AgentSessions } from "../../wire/forks.ts";
import { originOf } from "../credentials.ts";
import { handlersFor } from "../operation.ts";

async function computerView(
  platform: Platform,
  principal: Principal,
  row: ComputerRow,
  primary: Promise<ComputerRow | undefined> = findPrimary(platform.db, principal.user),
): Promise<Computer> {
  const { roots: _, deletedAt: __, warnings, ...computer } = row;
  // A warning may name a directory, so it is shown only to those who may see the computer's paths.
  const mayRead = checkGate(principal, row).ok;
  const [presence, yours] = await Promise.all([platform.computer(row.id).presence(), primary]);
  return { ...computer, warnings: mayRead ? warnings : [], yourPrimary: yours?.id === row.id, ...presence };
}

async function withPairing(
  platform: Platform,
  principal: Principal,
  request: HonoRequest,
  row: ComputerRow,
): Promise<PairingComputer> {
  const { code, expiresAt } = await issueCode(platform, "pairing", row.id);
  const pairing = { code, expiresAt, command: pairingCommand(originOf(request), code) };
  return { ...(await computerView(platform, principal, row)), pairing };
}

export const computerHandlers = handlersFor({
  async createTarget({ c, platform, caller, body }) {
    const row = await insertComputer(platform.db, { id: newId("tgt"), name: body.name, owner: caller.user });
    return withPairing(platform, caller, c.req, row);
  },

  async createPairing({ c, platform, caller, params }) {
    return withPairing(platform, caller, c.req, await ownComputer(platform, caller, params.id));
  },

  async listTargets({ platform, caller, query }) {
    const { items, next } = await listComputers(platform.db, caller, query);
    const own = items.find(({ owner, primary }) => primary && owner === caller.user);
    const primary = Promise.resolve(own ?? (await findPrimary(platform.db, caller.user)));
    return { items: await Promise.all(items.map((row) => computerView(platform, caller, row, primary))), next };
  },

  async getTarget({ platform, caller, params }) {
    return computerView(platform, caller, await visibleComputer(platform, caller, params.id));
  },

  async updateTarget({ platform, caller, params, body: { name, primary, sharedWith, share, unshare } }) {
    const computer = await ownComputer(platform, caller, params.id);
    if (primary) await makePrimary(platform.db, computer, computer.owner);
    const guests = new Set([...(sharedWith ?? computer.sharedWith), ...(share ?? [])]);
    for (const user of unshare ?? []) guests.delete(user);
    const changesGuests = sharedWith ?? share ?? unshare;
    // A new share counts too, since a reader that was not shown paths may be from now on.
    if (changesGuests) await platform.accessLeases().recall();
    await updateComputer(platform.db, computer, { name, primary, sharedWith: changesGuests && [...guests] });
    return computerView(platform, caller, await visibleComputer(platform, caller, params.id));
  },

  async choosePrimary({ platform, caller, params }) {
    const computer = await visibleComputer(platform, caller, params.id);
    unwrap(checkGate(caller, computer));
    await makePrimary(platform.db, computer, caller.user);
    return computerView(platform, caller, await visibleComputer(platform, caller, params.id));
  },

  async deleteTarget({ platform, caller, params }) {
    const { id, name } = await ownComputer(platform, caller, params.id);
    await platform.accessLeases().recall();
    if (!(await deleteComputer(platform.db, id))) {
      const folders = (await foldersOn(platform.db, id)).map((folder) => `"${folder.name}"`).join(", ");
      throw new RunholdError(
        "computer_in_use",
        `Computer "${name}" is used by the folders ${folders}. Delete those first.`,
      );
    }
    await deleteComputerTokens(platform.db, id);
    await platform.computer(id).closeRuns(id, actingAs(caller, "api"));
  },

  async listDirectories({ platform, caller, params, query }) {
    const computer = await visibleComputer(platform, caller, params.id);
    unwrap(checkGate(caller, computer));
    return askComputer(platform, computer, { type: "directories", path: query.path }, DirectoryListing);
  },

  async listSessions({ platform, caller, params, query: { agent, workdir } }) {
    const computer = await visibleComputer(platform, caller, params.id);
    requireSessionOwner(caller, computer);
    const { launcher } = await requireRevision(platform, agent);
    const query = { type: "sessions", launcher, workdir } as const;
    return askComputer(platform, computer, query, AgentSessions);
  },

  async pair({ platform, body }) {
    const { id, name, owner } = await presentComputer(platform, await redeemCode(platform, "pairing", body.code));
    if (await isPaired(platform.db, id)) await platform.accessLeases().recall();
    await deleteComputerTokens(platform.db, id);
    await platform.computer(id).disconnect();
    const { secret } = await issueToken(platform, { user: owner, scopes: [], name, targetId: id });
    return { targetId: id, name, token: secret };
  },

  async checkLink({ platform, caller }) {
    const { id, name } = await presentComputer(platform, caller.targetId);
    return { targetId: id, name, online: (await platform.computer(id).presence()).online };
  },
});
