import type { Unsaved } from "../../wire/workspaces.ts";
import { changedAmong } from "../checkpoints/compare.ts";
import { commitOf, currentBranch } from "../workspace/checkout.ts";
import { type Git, readablePath } from "../workspace/git.ts";
import type { RunFolder, WorktreeRecord } from "../workspace/run-folder.ts";
import { ownCommits } from "./fork-point.ts";

const MOST_LISTED = 100;

/** The branch that Runhold made, under the name that it has now. Undefined if it has been deleted. */
export async function ownBranch(git: Git, { branch }: WorktreeRecord): Promise<string | undefined> {
  if (await commitOf(git, `refs/heads/${branch}`)) return branch;
  const current = await currentBranch(git);
  const reflog = current && (await git.ask("log", "--walk-reflogs", "--format=%gs", `refs/heads/${current}`));
  return reflog?.includes(`renamed refs/heads/${branch} to`) ? current : undefined;
}

export async function ignoredIn(git: Git): Promise<string[]> {
  const paths = await git.fields(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]);
  return paths.map(readablePath);
}

/** What removing a worktree and its branch would lose. */
export async function unsavedIn(run: RunFolder, worktree: WorktreeRecord): Promise<Unsaved> {
  const git = run.gitInWorktree(worktree);
  const status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty"];
  const [changes, ignored, branch] = await Promise.all([git.fields(status), ignoredIn(git), ownBranch(git, worktree)]);
  const tips = branch ? ["HEAD", `refs/heads/${branch}`] : ["HEAD"];
  // Another run's branch may be discarded too, so it keeps nothing safe.
  const elsewhere = ["--exclude=runhold/*", ...(branch ? [`--exclude=${branch}`] : []), "--branches", "--remotes"];
  const commits = await git.lines("log", "--format=%s", ...tips, "--not", ...elsewhere, "--");
  const changed = changes.map((entry) => readablePath(entry.slice(3)).replace(/\/$/, ""));
  const files = [...new Set([...changed, ...(await changedSubmodules(run, worktree))])];
  return {
    files: files.slice(0, MOST_LISTED),
    fileCount: files.length,
    commits: commits.slice(0, MOST_LISTED),
    commitCount: commits.length,
    ignored: ignored.filter((path) => !worktree.provided.includes(path)).slice(0, MOST_LISTED),
  };
}

/**
 * A worktree has its own clone of each submodule, which goes with it. Git is not run inside those, since an agent may have
 * written their configuration, so any change there counts as unsaved.
 */
async function changedSubmodules(run: RunFolder, worktree: WorktreeRecord): Promise<string[]> {
  const { checkpoints } = run;
  const start = checkpoints?.ledger.own[0]?.checkpoint;
  if (!checkpoints || !start) return worktree.changedSubmodules ?? [];
  const changed = changedAmong(start.leftOut, (await checkpoints.look()).leftOut);
  const nested = changed.filter(({ reason }) => reason === "repository" || reason === "unwatched");
  const paths = [...new Set(nested.map(({ path }) => readablePath(path)))];
  if (paths.length > 0) await run.saveWorktree({ changedSubmodules: paths });
  return paths;
}

/** A sentence if the worktree holds work that exists nowhere else. Once its commits have landed, ignored files do not count. */
export async function whyKeep(run: RunFolder, worktree: WorktreeRecord): Promise<string | undefined> {
  const { fileCount, commitCount, ignored } = await unsavedIn(run, worktree);
  if (fileCount > 0) return `It has ${counted(fileCount, "file")} with changes that are not committed.`;
  if (commitCount > 0) return `It has ${counted(commitCount, "commit")} that no other branch or remote has.`;
  if (ignored.length === 0 || (await hasLanded(run.gitInWorktree(worktree)))) return undefined;
  return `It has ignored files that exist nowhere else, such as ${ignored[0]}.`;
}

async function hasLanded(git: Git): Promise<boolean> {
  const recent = await git.lines("rev-list", "--max-count=1000", "HEAD");
  return (await ownCommits(git)).some((commit) => recent.includes(commit));
}

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;
