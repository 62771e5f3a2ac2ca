import { rm } from "node:fs/promises";
import { messageOf } from "../../wire/errors.ts";
import type { StoredWorktree, Tidied } from "../../wire/workspaces.ts";
import { currentBranch } from "../workspace/checkout.ts";

import { isDirectory } from "../workspace/roots.ts";
import type { RunFolder, WorktreeRecord } from "../workspace/run-folder.ts";
import { changeWorktrees } from "./add.ts";
import { ownBranch, whyKeep } from "./unsaved.ts";

/** Removes a run's worktree and the branch that was made for it. Without `force`, only if that loses nothing. */
export async function removeWorktree(run: RunFolder, force: boolean): Promise<Tidied> {
  const { worktree, checkout } = run.record;
  if (!worktree) return { removed: true };
  const git = run.gitInWorktree(worktree);
  const exists = await isDirectory(worktree.folder);
  const reason = exists && !force ? await reasonToKeep(run, worktree) : undefined;
  if (reason) return { removed: false, reason };

  const branch = (exists ? await ownBranch(git, worktree).catch(() => undefined) : undefined) ?? worktree.branch;
  const repository = run.gitIn(checkout?.commonDir ?? worktree.source);
  // The folder goes first: git would refuse one with submodules, and cannot help if the repository itself is gone.
  await rm(worktree.folder, { recursive: true, force: true, maxRetries: 3 });
  await changeWorktrees(async () => {
    await repository.ask("worktree", "remove", "--force", "--force", worktree.folder);
    // If someone has deleted the folder, nobody has looked at the branch, and git deletes it only if it is merged.
    await repository.ask("branch", exists || force ? "-D" : "-d", "--", branch);
  });
  await run.save({ worktree: undefined, removedWorktree: worktree });
  return { removed: true };
}

function reasonToKeep(run: RunFolder, worktree: WorktreeRecord): Promise<string | undefined> {
  return whyKeep(run, worktree).catch((error) => `Git cannot tell what it holds: ${messageOf(error)}`);
}

/** Undefined if the run has no worktree on the disk. */
export async function describeWorktree(run: RunFolder): Promise<StoredWorktree | undefined> {
  const { worktree } = run.record;
  if (!worktree || !(await isDirectory(worktree.folder))) return undefined;
  const git = run.gitInWorktree(worktree);
  const [branch, keptBecause, usage] = await Promise.all([
    currentBranch(git).catch(() => undefined),
    reasonToKeep(run, worktree),
    git.runBeside("du", ["-sk", "."]),
  ]);
  const bytes = 1024 * (Number.parseInt(usage.stdout, 10) || 0);
  return { runId: run.runId, path: worktree.folder, branch, bytes, keptBecause };
}
