import { actingAs, checkRunAccess } from "../../domain/access.ts";
import { proposedMessage } from "../../domain/run/workspace.ts";
import { callComputer, requireOnline } from "../../service/computers.ts";
import { diffOfRun, diffOfTurn, freezeDiff, ofRun } from "../../service/diffs.ts";
import { derivedId, newId } from "../../service/ids.ts";
import { execute, findRun, idempotencyOf, openRun, permit, type RunAccess, visibleRun } from "../../service/runs.ts";
import type { OfRun } from "../../wire/daemon-api.ts";
import { RunholdError, refusalOfAccepted, unwrap } from "../../wire/errors.ts";
import { handlersFor, KEY_HEADER, rawJson } from "../operation.ts";
import { findPrewarmed } from "./prewarmed.ts";

function ofStartedRun(access: RunAccess): OfRun {
  if (access.workspace) return ofRun(access, access.workspace);
  throw new RunholdError("computer_offline", "The run has no directory until its computer has started it.");
}

export const workspaceHandlers = handlersFor({
  async getDiff({ platform, caller, params, query: { turnId } }) {
    const access = await openRun(platform, caller, params.id, "inspect");
    return rawJson(await (turnId ? diffOfTurn(platform, access, turnId) : diffOfRun(platform, access)));
  },

  async getWorkspace({ platform, caller, params }) {
    const access = await openRun(platform, caller, params.id, "inspect");
    const facts = await callComputer(platform, access.computer, "workspace", ofStartedRun(access));
    return { ...facts, message: proposedMessage(access.run.title) };
  },

  async findFiles({ platform, caller, params, query: { q } }) {
    // A first prompt is written while its run is still a prewarmed agent.
    const found = findRun(platform, caller, params.id).catch((error) =>
      findPrewarmed(platform, caller, params.id).catch(() => Promise.reject(error)),
    );
    const access = permit(await found, "decide");
    return callComputer(platform, access.computer, "files", { ...ofStartedRun(access), q });
  },

  async getFile({ platform, caller, params, query: { path } }) {
    const access = await openRun(platform, caller, params.id, "inspect");
    // An agent would have to ask before it showed any other file, so whoever could not allow that may not read one.
    const onlyInDiff = !checkRunAccess(caller, "decide", access.run, access.computer).ok;
    const { content, isInDiff } = await callComputer(platform, access.computer, "file", {
      ...ofStartedRun(access),
      path,
      onlyInDiff,
    });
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
    const { code, message } = refusalOfAccepted(
      error ?? { code: "failed", message: "The computer gave no reason." },
      "land_failed",
    );
    throw new RunholdError(code, message, { files: error?.files });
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
