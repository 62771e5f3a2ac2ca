import { mkdir } from "node:fs/promises";
import { basename, dirname, resolve } from "node:path";
import type { Workspace } from "../../wire/events.ts";
import { AgentError } from "../drivers/driver.ts";
import { Git } from "./git.ts";
import { isDirectory } from "./roots.ts";

const branchOf = (folder: string): string => `runhold/${basename(folder)}`;

/** Checks out the repository's HEAD in `folder`, on a new branch. The run works at the same place within it. */
export async function addWorktree(source: Git, folder: string, computer: string): Promise<Workspace> {
  const where = `${source.directory} on "${computer}"`;
  const prefix = await source.ask("rev-parse", "--show-prefix");
  if (prefix === undefined) {
    const fix = "Run git init and commit there, or start the run without a worktree.";
    throw new AgentError("not_a_repository", `${where} is not a git repository, so it can have no worktree. ${fix}`);
  }
  if (!(await source.ask("rev-parse", "--verify", "HEAD"))) {
    const fix = "Make a first commit, or start the run without a worktree.";
    throw new AgentError("no_commits", `The git repository at ${where} has no commit to make a worktree from. ${fix}`);
  }
  const branch = branchOf(folder);
  // The worktree already exists if an earlier daemon made it and was killed before it reported `workspace.ready`.
  if (!(await isDirectory(folder))) await source.run("worktree", "add", "--quiet", "-b", branch, folder, "HEAD");
  const workdir = resolve(folder, prefix);
  await mkdir(workdir, { recursive: true });
  return { workdir, branch, baseline: await new Git(folder, source.env).run("rev-parse", "HEAD^{tree}") };
}

/** Removes a worktree and its branch, unless they hold a file or a commit that exists nowhere else. */
export async function removeIfSpare(worktree: Git): Promise<boolean> {
  const branch = branchOf(worktree.directory);
  const changes = await worktree.run("status", "--porcelain", "--ignored", "--untracked-files=normal");
  const others = ["--exclude=runhold/*", "--branches", "--remotes"];
  const unmerged = await worktree.run("rev-list", "--max-count=1", "HEAD", `refs/heads/${branch}`, "--not", ...others);
  if (changes || unmerged) return false;
  const common = resolve(worktree.directory, await worktree.run("rev-parse", "--git-common-dir"));
  const repository = new Git(basename(common) === ".git" ? dirname(common) : common, worktree.env);
  await repository.run("worktree", "remove", worktree.directory);
  await repository.run("branch", "--delete", "--force", branch);
  return true;
}
