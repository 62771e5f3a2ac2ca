import type * as z from "zod";
import { actingAs } from "../../domain/access.ts";
import { proposedMessage } from "../../domain/run/workspace.ts";
import { askComputer, requireOnline } from "../../service/computers.ts";
import { diffOfRun, diffOfTurn, freezeDiff } from "../../service/diffs.ts";
import type { Platform } from "../../service/env.ts";
import { derivedId, newId } from "../../service/ids.ts";
import { execute, findRun, idempotencyOf, openRun, permit, type RunAccess, visibleRun } from "../../service/runs.ts";
import type { ComputerQuery } from "../../wire/control.ts";
import { RunholdError, unwrap } from "../../wire/errors.ts";
import type { Workspace } from "../../wire/events.ts";
import { FileContent, FileMatches, WorkspaceFacts } from "../../wire/workspaces.ts";
import { handlersFor, KEY_HEADER, rawJson } from "../operation.ts";
import { findPrewarmed } from "./prewarmed.ts";

function askAbout<T>(
  platform: Platform,
  { run, workspace, computer }: RunAccess,
  query: (ofRun: { runId: string; workspace: Workspace }) => ComputerQuery,
  answer: z.ZodType<T>,
): Promise<T> {
  if (!workspace)
    throw new RunholdError("computer_offline", "The run has no directory until its computer has started it.");
  return askComputer(platform, computer, query({ runId: run.id, workspace }), answer);
}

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
    const access = permit(await found, "inspect");
    const { rules } = access.origin.spec.permissionPolicy;
    return askAbout(platform, access, (ofRun) => ({ type: "files", ...ofRun, rules, q }), FileMatches);
  },

  async getFile({ platform, caller, params, query: { path } }) {
    const access = await openRun(platform, caller, params.id, "inspect");
    const { rules } = access.origin.spec.permissionPolicy;
    return askAbout(platform, access, (ofRun) => ({ type: "file", ...ofRun, rules, path }), FileContent);
  },

  async landRun({ c, platform, caller, params, body }) {
    const { computer } = await openRun(platform, caller, params.id, "decide");
    await requireOnline(platform, computer);
    const idempotency = await idempotencyOf(caller.user, c.req.header(KEY_HEADER) || undefined, body);
    const id = idempotency ? await derivedId("land", params.id, idempotency.key) : newId("land");
    const command = { type: "land", id, ...body, by: actingAs(caller, "api"), idempotency } as const;
    const { landed, error } = unwrap(await platform.run(params.id).land(command));
    if (landed) return landed;
    const code = error?.code === "merge_conflict" ? "merge_conflict" : "land_failed";
    throw new RunholdError(code, error?.message ?? "The computer gave no reason.", { files: error?.files });
  },

  async discardRun({ platform, caller, params }) {
    const access = await openRun(platform, caller, params.id, "drive");
    await freezeDiff(platform, access);
    const discarded = await execute(platform, access, { type: "discard", by: actingAs(caller, "api") });
    const { online } = await platform.computer(access.computer.id).presence();
    if (online) await platform.run(params.id).whenTidied();
    return visibleRun(discarded);
  },
});
