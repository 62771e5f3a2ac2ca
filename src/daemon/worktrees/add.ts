import { mkdir } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import pLimit from "p-limit";
import { AgentError } from "../drivers/driver.ts";
import { checkoutAt, commitOf } from "../workspace/checkout.ts";
import { complaintOf, type Git, NO_HOOKS } from "../workspace/git.ts";
import { isInside } from "../workspace/paths.ts";
import type { RunFolder } from "../workspace/run-folder.ts";
import { copyIncluded } from "./include.ts";
import { fillSubmodules } from "./submodules.ts";

/** Git can fail when two commands change one repository's list of worktrees at once. */
export const changeWorktrees = pLimit(1);

export interface WorktreeRequest {
  folder: string;
  base?: string;
  branch?: string;
  /** For a fork: the commit to check out, where that is not the tip of `base`. */
  commit?: string;
  /** The run's directory within the worktree, where that is not the source's own. */
  prefix?: string;
  computer: string;
}

/**
 * Checks out a new branch in a folder of its own, with the submodules and included files of `source`. It returns the
 * directory at the same place within it, and a sentence for each thing that went wrong without stopping it.
 */
export async function addWorktree(
  run: RunFolder,
  source: Git,
  request: WorktreeRequest,
): Promise<{ workdir: string; warnings: string[] }> {
  const { folder, branch = `runhold/${run.runId}`, computer } = request;
  const where = `${source.directory} on "${computer}"`;
  const checkout = await checkoutAt(source);
  if (!checkout) {
    const fix = "Run git init and commit there, or start the run without a worktree.";
    throw new AgentError("not_a_repository", `${where} is not a git repository, so it can have no worktree. ${fix}`);
  }
  const workdir = resolve(folder, request.prefix ?? checkout.prefix);
  if (!isInside(folder, workdir))
    throw new AgentError("outside_roots", "The run's directory would be outside its worktree.");
  // It exists already if an earlier daemon made it, and the service never heard.
  if (run.record.worktree) return { workdir, warnings: [] };
  const { base, baseCommit } = await resolveBase(source, request.base, where);
  const worktree = source.at(folder);
  await changeWorktrees(async () => {
    await requireFreeBranch(source, branch, where);
    const forkedAt = request.commit && (await source.ask("merge-base", baseCommit, request.commit));
    const record = { folder, source: checkout.top, branch, base, baseCommit: forkedAt || baseCommit };
    await run.save({ worktree: { ...record, stage: "adding", provided: [] } });
    await mkdir(dirname(folder), { recursive: true });
    const add = ["add", "--quiet", "--no-track", "--no-checkout", "-b", branch, folder, request.commit ?? baseCommit];
    await source.with({ config: NO_HOOKS }).run("worktree", ...add);
  });
  await worktree.act("reset", "--hard", "--quiet", "--no-recurse-submodules");

  const top = source.at(checkout.top);
  const warnings = [...(await copyIncluded(top, worktree)), ...(await fillSubmodules(top, worktree))];
  const nothing = "0".repeat(baseCommit.length);
  const head = request.commit ?? baseCommit;
  const hook = await worktree.tryToAct("hook", "run", "--ignore-missing", "post-checkout", "--", nothing, head, "1");
  if (hook.failure) warnings.push(complaintOf("The repository's post-checkout hook", hook));

  await mkdir(workdir, { recursive: true });
  await run.saveWorktree({ stage: "added" });
  return { workdir, warnings };
}

async function resolveBase(
  source: Git,
  asked: string | undefined,
  where: string,
): Promise<{ base?: string; baseCommit: string }> {
  const baseCommit = await commitOf(source, asked ?? "HEAD");
  if (!baseCommit && asked) {
    const fix = "Check its spelling, or fetch it there first.";
    throw new AgentError("unknown_base", `The git repository at ${where} has no branch or commit "${asked}". ${fix}`);
  }
  if (!baseCommit) {
    const fix = "Make a first commit, or start the run without a worktree.";
    throw new AgentError("no_commits", `The git repository at ${where} has no commit to make a worktree from. ${fix}`);
  }
  const name = await source.ask("rev-parse", "--symbolic-full-name", "--verify", "--end-of-options", asked ?? "HEAD");
  return { base: name && /^refs\/(heads|remotes)\//.test(name) ? name : undefined, baseCommit };
}

async function requireFreeBranch(source: Git, branch: string, where: string): Promise<void> {
  if (branch === "HEAD" || (await source.ask("check-ref-format", `refs/heads/${branch}`)) === undefined) {
    const fix = "Use letters, digits, dashes and slashes.";
    throw new AgentError("invalid_branch", `Git does not allow "${branch}" as the name of a branch. ${fix}`);
  }
  if (await commitOf(source, `refs/heads/${branch}`)) {
    const fix = "Choose another name. To go on from that branch, give it as the base.";
    throw new AgentError("branch_exists", `The git repository at ${where} already has a branch "${branch}". ${fix}`);
  }
}
