import type { Git } from "../workspace/git.ts";
import type { WorktreeRecord } from "../workspace/run-folder.ts";

/** How the reflog describes a commit that was made in the worktree, and not just moved to. */
const MADE_HERE = /^\w+ (commit|cherry-pick|revert|am:|rebase \((?!start|finish|abort)|(merge|pull).*: Merge made)/;

/** The commits that were made in this worktree. */
export async function ownCommits(git: Git): Promise<string[]> {
  const reflog = (await git.ask("log", "--walk-reflogs", "--format=%H %gs", "HEAD")) ?? "";
  return reflog.split("\n").flatMap((line) => (MADE_HERE.test(line) ? line.split(" ", 1) : []));
}

/**
 * The commit that a worktree's work is compared with: the latest that it has from its base branch. So what it has
 * merged from there is not shown as its own, and its own work is still shown once the base has merged it.
 */
export async function forkPoint(git: Git, worktree: WorktreeRecord, isMerging: boolean): Promise<string | undefined> {
  const heads = isMerging ? ["HEAD", "MERGE_HEAD"] : ["HEAD"];
  let point = worktree.base && (await git.ask("merge-base", worktree.base, ...heads));
  if (!point || point === worktree.baseCommit) return worktree.baseCommit;

  const own = await ownCommits(git);
  const listed = own.includes(point) ? await git.lines("rev-list", "--no-walk", "--parents", ...own) : [];
  const parentsOf = new Map(listed.map((line) => line.split(" ")).map(([commit, ...parents]) => [commit, parents]));
  for (let parents = parentsOf.get(point); parents; parents = parentsOf.get(point))
    point = parents.findLast((parent) => !parentsOf.has(parent)) ?? parents[0];
  return point ?? worktree.baseCommit;
}
