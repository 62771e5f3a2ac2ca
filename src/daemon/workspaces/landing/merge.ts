/** Merging a worktree's branch into another. The merge is built away from both checkouts, and they then switch to it. */

import { mkdir, symlink } from "node:fs/promises";
import { posix } from "node:path";
import { ComputerError, messageOf } from "../../../wire/errors.ts";
import { Disk } from "../../checkouts/disk.ts";
import { prepareFastForward, tendSubmoduleFolders } from "../../checkouts/fast-forward.ts";
import type { Locked } from "../../checkouts/lock.ts";
import { switchTo } from "../../checkouts/switch.ts";
import { branchRef, commitOf, commitsSince, isAncestor } from "../../git/branches.ts";
import { createCommit, fastForwardSetting, mergeTrees, noteOriginalHead } from "../../git/commits.ts";
import { Hooks, hooksFolder } from "../../git/hooks.ts";
import { onDisk } from "../../git/raw-path.ts";
import { openOperation } from "../../git/repository.ts";
import { readStatus } from "../../git/status.ts";
import { changesBetween } from "../../git/trees.ts";
import { type OpenMerge, withOpenMerge } from "../../git/worktrees.ts";
import { someOf } from "../../shared/paths.ts";
import { checkHistory } from "./checks.ts";
import { draftCommit, messageAfterHooks, type PreparedCommit, unlessRefused } from "./commit.ts";
import { type LandingContext, landFailed } from "./context.ts";

export interface MergeTarget {
  branch: string;
  /** The checkout that has the branch checked out, if one does. */
  checkout?: Locked;
}

/** It returns the target branch's new commit, and a sentence for each thing that went wrong after the merge. */
export async function merge(
  context: LandingContext,
  commit: PreparedCommit,
  target: MergeTarget,
): Promise<{ commit: string; warnings: string[] }> {
  const { git, workspace } = context;
  const from = await commitOf(git, branchRef(target.branch));
  if (!from) throw landFailed(`The repository has no branch "${target.branch}". Name another to merge into.`);
  if (await isAncestor(git, commit.tip, from)) return { commit: from, warnings: [] };
  const operation = target.checkout?.repository && openOperation(target.checkout.repository);
  if (operation)
    throw landFailed(
      `Nothing was merged, since a ${operation} is open in ${target.checkout?.top}. Finish or abort it there.`,
    );
  await checkHistory(context, commitsSince(from, commit.tip));

  const to = await buildMerge(context, commit, target.branch, from);
  const { checkout } = target;
  const trashed = await switchTo(
    checkout ?? context.checkout,
    { runId: workspace.runId, reason: "merge" },
    async (draft) => ({
      files: checkout && (await prepareFastForward(draft, checkout, { branch: target.branch, from, to })),
      refs: [{ ref: branchRef(target.branch), from, to }, ...(await draftCommit(context, draft, commit))],
    }),
  );
  const warnings = [
    trashed &&
      `Git does not keep all of ${someOf(trashed.files)}, so what the merge replaced is in the computer's trash, as ${trashed.id}.`,
    checkout && (await afterMerge(checkout, from, to).catch(messageOf)),
  ];
  return { commit: to, warnings: warnings.filter((text) => typeof text === "string") };
}

async function buildMerge(
  context: LandingContext,
  { tip, move }: PreparedCommit,
  into: string,
  from: string,
): Promise<string> {
  const { git, branch, landing } = context;
  const [setting, isAhead] = await Promise.all([fastForwardSetting(git), isAncestor(git, from, tip)]);
  // A message that a person gave, and that no new commit has taken, is for the merge's own commit.
  const given = landing.hasOwnMessage && !move ? landing.message : undefined;
  if (isAhead && setting !== "never" && !given) return tip;
  if (setting === "only") {
    const fix = isAhead ? "Merge without a message." : `Have the agent rebase onto ${into}.`;
    throw landFailed(
      `Nothing was merged, since that needs a merge commit, which this repository's merge.ff forbids. ${fix}`,
    );
  }
  const merged = await mergeTrees(git, from, tip);
  if ("conflicts" in merged) {
    const fix = `Have the agent merge ${into} into its branch and resolve them, then merge again.`;
    throw new ComputerError(
      "merge_conflict",
      `${branch} conflicts with ${into} in ${someOf(merged.conflicts)}. Nothing was merged. ${fix}`,
      merged.conflicts,
    );
  }
  const message = await runMergeHooks(
    context,
    { head: from, mergeHead: tip, tree: merged.tree },
    given ?? `Merge branch '${branch}' into ${into}`,
  );
  return createCommit(git, merged.tree, [from, tip], message);
}

/** They see a checkout of the merge's result, with the worktree's ignored files, such as its packages. It returns the message. */
async function runMergeHooks(
  { git, hooks, repository, checkout }: LandingContext,
  open: OpenMerge,
  message: string,
): Promise<string> {
  if (!["pre-merge-commit", "prepare-commit-msg", "commit-msg"].some((name) => hooks.has(name))) return message;
  const { ignored } = await readStatus(checkout.git);
  return withOpenMerge(git, repository, open, async (merging) => {
    for (const path of ignored.map((it) => it.replace(/\/$/, ""))) {
      const disk = new Disk(merging.directory);
      if (disk.obstacleTo(path) !== undefined || disk.stats(path)) continue;
      await mkdir(onDisk(disk.top, posix.dirname(path)), { recursive: true });
      await symlink(onDisk(checkout.top, path), onDisk(disk.top, path));
    }
    const there = new Hooks(merging, hooks.folder);
    await unlessRefused(there.run("pre-merge-commit"));
    return messageAfterHooks(there, message, undefined, "merge");
  });
}

async function afterMerge(checkout: Locked, from: string, to: string): Promise<string | undefined> {
  const git = await checkout.unpinnedGit();
  tendSubmoduleFolders(checkout, await changesBetween(git, from, to));
  await noteOriginalHead(git, from);
  return new Hooks(git, await hooksFolder(git)).run("post-merge", ["0"]);
}
