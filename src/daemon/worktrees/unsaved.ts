import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Unsaved } from "../../wire/workspaces.ts";
import { commitOf, currentBranch } from "../workspace/checkout.ts";
import { type Git, readablePath } from "../workspace/git.ts";
import type { WorktreeRecord } from "../workspace/run-folder.ts";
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
export async function unsavedIn(git: Git, worktree: WorktreeRecord): Promise<Unsaved> {
  const status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none"];
  const [changes, ignored, branch] = await Promise.all([git.fields(status), ignoredIn(git), ownBranch(git, worktree)]);
  const tips = branch ? ["HEAD", `refs/heads/${branch}`] : ["HEAD"];
  // Another run's branch may be discarded too, so it keeps nothing safe.
  const elsewhere = ["--exclude=runhold/*", ...(branch ? [`--exclude=${branch}`] : []), "--branches", "--remotes"];
  const commits = [
    ...(await git.lines("log", "--format=%s", ...tips, "--not", ...elsewhere, "--")),
    ...(await submoduleCommits(git)),
  ];
  return {
    files: changes.slice(0, MOST_LISTED).map((entry) => readablePath(entry.slice(3))),
    fileCount: changes.length,
    commits: commits.slice(0, MOST_LISTED),
    commitCount: commits.length,
    ignored: ignored.filter((path) => !worktree.provided.includes(path)).slice(0, MOST_LISTED),
  };
}

/** A worktree has its own clone of each submodule, which goes with it. */
async function submoduleCommits(git: Git): Promise<string[]> {
  if (!existsSync(join(git.directory, ".gitmodules"))) return [];
  const commits: string[] = [];
  for (const path of await git.lines("submodule", "foreach", "--quiet", "--recursive", 'echo "$displaypath"')) {
    const submodule = git.at(join(git.directory, path));
    const own = await ownCommits(submodule);
    const unpushed = own.length > 0 ? await submodule.lines("log", "--format=%s", "HEAD", "--not", "--remotes") : [];
    commits.push(...unpushed.map((subject) => `${path}: ${subject}`));
  }
  return commits;
}

/** A sentence if the worktree holds work that exists nowhere else. Once its commits have landed, ignored files do not count. */
export async function whyKeep(git: Git, worktree: WorktreeRecord): Promise<string | undefined> {
  const { fileCount, commitCount, ignored } = await unsavedIn(git, worktree);
  if (fileCount > 0) return `It has ${counted(fileCount, "file")} with changes that are not committed.`;
  if (commitCount > 0) return `It has ${counted(commitCount, "commit")} that no other branch or remote has.`;
  if (ignored.length === 0 || (await hasLanded(git))) return undefined;
  return `It has ignored files that exist nowhere else, such as ${ignored[0]}.`;
}

async function hasLanded(git: Git): Promise<boolean> {
  const recent = await git.lines("rev-list", "--max-count=1000", "HEAD");
  return (await ownCommits(git)).some((commit) => recent.includes(commit));
}

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;
