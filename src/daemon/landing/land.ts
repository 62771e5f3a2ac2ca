import { existsSync } from "node:fs";
import type { Landed, Landing, WorkspaceFacts } from "../../wire/workspaces.ts";
import { type Checkout, checkoutAt, commitOf, currentBranch } from "../workspace/checkout.ts";
import type { Git } from "../workspace/git.ts";
import type { RunFolder } from "../workspace/run-folder.ts";
import { unsavedIn } from "../worktrees/unsaved.ts";
import { commitOwnChanges, commitWorktree } from "./commit.ts";
import { landFailed } from "./failure.ts";
import { mergeInto, reattach } from "./merge.ts";
import { openPullRequest, push, remoteFor } from "./publish.ts";

/** Each step finds its work done if it is repeated, so an order that a crash has cut short can be carried out again. */
export async function land(run: RunFolder, landing: Landing): Promise<Landed> {
  if (run.record.lastLanding?.id === landing.id) return run.record.lastLanding.landed;
  const landed = await carryOut(run, landing);
  await run.save({ lastLanding: { id: landing.id, landed } });
  return landed;
}

async function carryOut(run: RunFolder, { action, message, into }: Landing): Promise<Landed> {
  const { worktree } = run.record;
  const { git, checkout } = await repositoryOf(run);
  if (action === "merge" && !worktree)
    throw landFailed("This run works in the checkout itself, so it has no branch of its own to merge. Commit instead.");
  await reattach(run, git);
  const branch = await currentBranch(git);
  if (!branch) throw landFailed("No branch is checked out, as during a rebase. Have the agent finish that first.");
  const base = into ?? (await baseBranch(run));
  if (action === "merge" && !base)
    throw landFailed("The worktree did not begin from a branch. Name one to merge into.");

  const before = await commitOf(git, `refs/heads/${action === "merge" ? base : branch}`);
  const outcome = (landed: Landed): Landed => {
    const last = run.record.lastLanding?.landed;
    if (landed.commit !== before) return landed;
    const isRepeat = last?.commit === before && last.branch === landed.branch && !last.unchanged;
    return isRepeat ? landed : { ...landed, unchanged: true };
  };

  await (worktree ? commitWorktree(git, checkout.gitDir, message) : commitOwnChanges(run, git, message));
  const commit = await commitOf(git, "HEAD");
  if (!commit) throw landFailed("The run has changed nothing, so there is nothing to commit.");
  switch (action) {
    case "commit":
      return outcome({ commit, branch });
    case "merge":
      return outcome({ commit: await mergeInto(run, git, branch, base ?? ""), branch: base ?? "" });
    case "push":
      return { commit: await push(git, into ?? branch), branch: into ?? branch };
    case "pull-request":
      return { commit: await push(git, branch), branch, url: await openPullRequest(git, branch, base, message) };
  }
}

async function repositoryOf(run: RunFolder): Promise<{ git: Git; checkout: Checkout }> {
  const { checkout, worktree, subject } = run.record;
  if (!checkout || (!worktree && subject && !subject.checkout))
    throw landFailed("The run's directory was not part of a git repository when the run began, so it cannot land.");
  if (!existsSync(checkout.top)) throw landFailed("The run's directory has been removed, so nothing is left to land.");
  const git = run.gitIn(checkout.top);
  // Hooks and configuration are about to run with the user's rights, and must be those of the repository they chose.
  const found = await checkoutAt(git);
  if (found?.gitDir !== checkout.gitDir || found.commonDir !== checkout.commonDir)
    throw landFailed("The run's directory now belongs to another git repository. Look at its .git on the computer.");
  return { git, checkout };
}

/** A worktree of the first release has no record of its base, and takes the branch of its source. */
async function baseBranch({ record, gitIn }: RunFolder): Promise<string | undefined> {
  const { worktree, began } = record;
  if (worktree && began) return currentBranch(gitIn(worktree.source));
  return worktree?.base?.replace(/^refs\/(heads|remotes\/[^/]+)\//, "");
}

export async function factsOf(run: RunFolder): Promise<WorkspaceFacts> {
  const { checkout, worktree } = run.record;
  if (!checkout || !existsSync(checkout.top)) return { repository: false, worktree: false };
  const { git } = await repositoryOf(run).catch(() => ({ git: undefined }));
  if (!git) return { repository: false, worktree: worktree !== undefined };
  const branch = await currentBranch(git);
  const [base, remote, unsaved] = await Promise.all([
    baseBranch(run),
    branch && remoteFor(git, branch),
    worktree && unsavedIn(run, worktree),
  ]);
  return { repository: true, worktree: worktree !== undefined, branch, base, remote, unsaved };
}
