import type { ComputerRow } from "../../db/computers.ts";
import { listedRuns } from "../../db/runs.ts";
import { actingAs, checkGate, type Principal } from "../../domain/access.ts";
import { callComputer, ownComputer } from "../../service/computers.ts";
import type { Platform } from "../../service/env.ts";
import { execute, findRun } from "../../service/runs.ts";
import { unwrap } from "../../wire/errors.ts";
import type { Worktree } from "../../wire/workspaces.ts";
import { handlersFor } from "../operation.ts";

/** Worktrees and the trash have every user's work, so they are for the computer's owner. */
async function computerWithWorktrees(platform: Platform, caller: Principal, id: string): Promise<ComputerRow> {
  const computer = await ownComputer(platform, caller, id);
  unwrap(checkGate(caller, computer));
  return computer;
}

async function worktreesOn(platform: Platform, computer: ComputerRow): Promise<Worktree[]> {
  const stored = await callComputer(platform, computer, "worktrees", {});
  const listed = await listedRuns(
    platform.db,
    stored.map(({ runId }) => runId),
  );
  return Promise.all(
    stored.map(async (worktree): Promise<Worktree> => {
      // A run that is missing from the index may only be late in getting there.
      const run = listed.find(({ id }) => id === worktree.runId) ?? (await platform.run(worktree.runId).summary())?.run;
      return {
        ...worktree,
        title: run?.title ?? null,
        run: !run ? "deleted" : run.status === "closed" ? "closed" : "open",
      };
    }),
  );
}

export const worktreeHandlers = handlersFor({
  async listWorktrees({ platform, caller, params }) {
    return { items: await worktreesOn(platform, await computerWithWorktrees(platform, caller, params.id)), next: null };
  },

  async pruneWorktrees({ platform, caller, params, body: { force = false } }) {
    const computer = await computerWithWorktrees(platform, caller, params.id);
    const worktrees = await worktreesOn(platform, computer);
    const runIds = worktrees.filter(({ run }) => run !== "open").map(({ runId }) => runId);
    const removed = await callComputer(platform, computer, "prune", { runIds, force });
    return {
      removed: worktrees.filter(({ runId }) => removed.includes(runId)),
      kept: worktrees.filter(({ runId }) => !removed.includes(runId)),
    };
  },

  async listTrash({ platform, caller, params }) {
    const computer = await computerWithWorktrees(platform, caller, params.id);
    return { items: await callComputer(platform, computer, "trash", {}), next: null };
  },

  async restoreFromTrash({ platform, caller, params: { id, itemId } }) {
    const computer = await computerWithWorktrees(platform, caller, id);
    const restored = await callComputer(platform, computer, "trash_restore", { itemId });
    const runIds: string[] = [];
    for (const runId of restored.worktree?.runIds ?? []) {
      // The worktree of a run that has been deleted comes back too, and has no log.
      const access = await findRun(platform, caller, runId).catch(() => undefined);
      if (access?.computer.id !== computer.id) continue;
      await execute(platform, access, { type: "note_restored", by: actingAs(caller, "api") });
      runIds.push(runId);
    }
    return { ...restored, worktree: restored.worktree && { ...restored.worktree, runIds } };
  },

  async emptyTrash({ platform, caller, params }) {
    const computer = await computerWithWorktrees(platform, caller, params.id);
    return { items: await callComputer(platform, computer, "trash_empty", {}), next: null };
  },
});
