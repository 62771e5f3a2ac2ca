import type * as z from "zod";
import { actingAs, checkRunAccess } from "../../domain/access.ts";
import { proposedMessage } from "../../domain/run/workspace.ts";
import { askComputer, requireOnline } from "../../service/computers.ts";
import { diffOfRun, diffOfTurn, freezeDiff, ofRun } from "../../service/diffs.ts";
import type { Platform } from "../../service/env.ts";
import { derivedId, newId } from "../../service/ids.ts";
import { execute, findRun, idempotencyOf, openRun, permit, type RunAccess, visibleRun } from "../../service/runs.ts";
import type { ComputerQuery, OfRun } from "../../wire/control.ts";
import { ErrorCode, RunholdError, unwrap } from "../../wire/errors.ts";
import { FileMatches, ShownFile, WorkspaceFacts } from "../../wire/workspaces.ts";
import { handlersFor, KEY_HEADER, rawJson } from "../operation.ts";
import { findPrewarmed } from "./prewarmed.ts";

function askAbout<T>(
  platform: Platform,
  access: RunAccess,
  query: (ofRun: OfRun) => ComputerQuery,
  answer: z.ZodType<T>,
): Promise<T> {
  const { workspace, computer } = access;
  if (!workspace)
    throw new RunholdError("computer_offline", "The run has no directory until its computer has started it.");
  return askComputer(platform, computer, query(ofRun(access, workspace)), answer);
}

/** The ways to fail that a caller can do something particular about. */
const LandErrorCode = ErrorCode.extract([
  "merge_conflict",
  "changes_moved",
  "hooks_changed",
  "git_too_old",
  "in_use",
  "land_failed",
]).catch("land_failed");

export const workspaceHandlers = handlersFor({
  async getDiff({ platform, caller, params, query: { turnId } }) {
    const access = await openRun(platform, caller, params.id, "inspect");
    return rawJson(await (turnId ? diffOfTurn(platform, access, turnId) : diffOfRun(platform, access)));
  },

  async getWorkspace({ platform, caller, params }) {
    const access = await openRun(platform, caller, params.id, "inspect");
    const facts = await askAbout(platform, access, (ofRun) => ({ type: "workspace", ...ofRun }), WorkspaceFacts);
    return { ...facts, message: proposedMessage(access.run.title) };
  },

  async findFiles({ platform, caller, params, query: { q } }) {
    // A first prompt is written while its run is still a prewarmed agent.
    const found = findRun(platform, caller, params.id).catch((error) =>
      findPrewarmed(platform, caller, params.id).catch(() => Promise.reject(error)),
    );
    const access = permit(await found, "decide");
    return askAbout(platform, access, (ofRun) => ({ type: "files", ...ofRun, q }), FileMatches);
  },

  async getFile({ platform, caller, params, query: { path } }) {
    const access = await openRun(platform, caller, params.id, "inspect");
    // An agent would have to ask before it showed any other file, so whoever could not allow that may not read one.
    const onlyInDiff = !checkRunAccess(caller, "decide", access.run, access.computer).ok;
    const { content, isInDiff } = await askAbout(
      platform,
      access,
      (ofRun) => ({ type: "file", ...ofRun, path, onlyInDiff }),
      ShownFile,
    );
    if (!isInDiff)
      await execute(platform, access, { type: "note_viewed", path: content.path, by: actingAs(caller, "api") });
    return content;
  },

  async landRun({ c, platform, caller, params, body }) {
    const { computer } = await openRun(platform, caller, params.id, "decide");
    await requireOnline(platform, computer);
    const idempotency = await idempotencyOf(caller.user, c.req.header(KEY_HEADER) || undefined, body);
    const id = idempotency ? await derivedId("land", params.id, idempotency.key) : newId("land");
    const command = { type: "land", id, ...body, by: actingAs(caller, "api"), idempotency } as const;
    const { landed, error } = unwrap(await platform.run(params.id).land(command));
    if (landed) return landed;
    throw new RunholdError(LandErrorCode.parse(error?.code), error?.message ?? "The computer gave no reason.", {
      files: error?.files,
    });
  },

  async discardRun({ platform, caller, params }) {
    const access = await openRun(platform, caller, params.id, "drive");
    await freezeDiff(platform, access);
    const discarded = await execute(platform, access, { type: "discard", by: actingAs(caller, "api") });
    const { online } = await platform.computer(access.computer.id).presence();
    const tidied = online ? await platform.run(params.id).whenTidied() : undefined;
    return { ...visibleRun(tidied ? await findRun(platform, caller, params.id) : discarded), tidied };
  },
});
