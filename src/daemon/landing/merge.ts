import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pLimit from "p-limit";
import { commitOf, isAncestor } from "../workspace/checkout.ts";
import { complaintOf, type Git, NO_HOOKS, readablePath } from "../workspace/git.ts";
import { someOf } from "../workspace/paths.ts";
import type { RunFolder } from "../workspace/run-folder.ts";
import { unmergedIn } from "./commit.ts";
import { landFailed, MergeConflict } from "./failure.ts";

/** Two runs that merge at once would each start from the same commit, and the second could not follow the first. */
const merges = pLimit(1);

/**
 * Merges a worktree's branch into another, and returns that branch's new commit. The merge is made in the worktree,
 * so the user's own checkout only ever moves forward, which git refuses if it would touch their uncommitted work.
 */
export function mergeInto(run: RunFolder, git: Git, branch: string, into: string): Promise<string> {
  return merges(async () => {
    const target = await commitOf(git, `refs/heads/${into}`);
    if (!target) throw landFailed(`The repository has no branch "${into}". Name another to merge into.`);
    if (into === branch) throw landFailed(`The run works on "${into}" itself. Name another branch to merge into.`);
    if (await isAncestor(git, "HEAD", target)) return target;

    refuseConflicts(await conflictsWith(git, target), branch, into);
    await run.saveWorktree({ detachedFrom: branch });
    try {
      await git.with({ config: NO_HOOKS }).act("switch", "--quiet", "--detach", "--no-recurse-submodules", target);
      const message = `Merge branch '${branch}' into ${into}`;
      const merged = await git.tryToAct("merge", "--quiet", "--no-edit", "--message", message, `refs/heads/${branch}`);
      if (merged.failure) {
        refuseConflicts((await unmergedIn(git)).map(readablePath), branch, into);
        throw landFailed(complaintOf("git merge", merged));
      }
      const commit = await git.run("rev-parse", "HEAD");
      await advance(git, into, commit);
      return commit;
    } finally {
      await reattach(run, git);
    }
  });
}

/** Puts the worktree back on its branch after a merge, even one that a crash has cut short. */
export async function reattach(run: RunFolder, git: Git): Promise<void> {
  const branch = run.record.worktree?.detachedFrom;
  if (!branch) return;
  await git.ask("merge", "--abort");
  await git.with({ config: NO_HOOKS }).act("switch", "--quiet", "--no-recurse-submodules", "--", branch);
  await run.saveWorktree({ detachedFrom: undefined });
}

function refuseConflicts(files: string[], branch: string, into: string): void {
  if (files.length === 0) return;
  const fix = `Have the agent merge ${into} into its branch and resolve them, then merge again.`;
  throw new MergeConflict(files, `${branch} conflicts with ${into} in ${someOf(files)}. Nothing was merged. ${fix}`);
}

/** Tries the merge without touching a file, and with its objects kept out of the repository. */
async function conflictsWith(git: Git, target: string): Promise<string[]> {
  const objects = await git.run("rev-parse", "--path-format=absolute", "--git-path", "objects");
  const scratch = await mkdtemp(join(tmpdir(), "runhold-merge-"));
  try {
    const variables = { GIT_OBJECT_DIRECTORY: scratch, GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(objects) };
    const trial = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", target, "HEAD"];
    const { stdout } = await git.with({ variables }).tryToAct(...trial);
    return stdout.split("\0").slice(1, -1);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function advance(git: Git, branch: string, commit: string): Promise<void> {
  const listing = (await git.fields(["worktree", "list", "--porcelain", "-z"])).map(readablePath);
  const before = listing.slice(0, Math.max(0, listing.indexOf(`branch refs/heads/${branch}`)));
  const checkout = before.findLast((line) => line.startsWith("worktree "))?.slice("worktree ".length);
  const moved = checkout
    ? await git
        .at(checkout)
        .tryToAct("merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", commit)
    : await git.tryToAct("fetch", "--no-write-fetch-head", ".", `${commit}:refs/heads/${branch}`);
  if (moved.failure) throw landFailed(`Nothing was merged, and ${branch} is as it was. ${complaintOf("git", moved)}`);
}
