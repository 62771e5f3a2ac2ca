/** Pushing a run's work, and opening a pull request for it. */
import { messageOf } from "../../../wire/errors.ts";
import { branchRef, commitOf, commitsNotOn, isAncestor } from "../../git/branches.ts";
import { defaultBranchOf, openPullRequest, pushBranch, pushRemoteOf, withRemoteAsFrom } from "../../git/remotes.ts";
import { checkHistory } from "./checks.ts";
import { type PreparedCommit, putOnBranch, takeOffBranch } from "./commit.ts";
import { type LandingContext, landFailed } from "./context.ts";

export async function requireRemote({ git }: LandingContext, branch: string): Promise<string> {
  const remote = await pushRemoteOf(git, branch);
  if (remote) return remote;
  throw landFailed("The repository has no remote to push to. Add one there: git remote add origin URL");
}

/** Pushes the run's branch, or one that the run has been merged into, never by force. It returns that branch's commit. */
export async function push(
  context: LandingContext,
  commit: PreparedCommit,
  branch: string,
  remote: string,
): Promise<string> {
  const { git, hooks, checkout } = context;
  const tip = branch === context.branch ? commit.tip : await commitOf(git, branchRef(branch));
  if (!tip) throw landFailed(`The repository has no branch "${branch}" to push.`);
  if (!(await isAncestor(git, commit.tip, tip)))
    throw landFailed(`${branch} does not have this run's work, so it was not pushed. Merge into it first.`);
  await checkHistory(context, commitsNotOn(remote, tip));

  const pusher = await withRemoteAsFrom(checkout.worktree?.source, hooks.git, remote);
  await putOnBranch(context, commit);
  const complaint = await pushBranch(pusher, remote, branch, tip).catch(messageOf);
  if (!complaint) return tip;
  const left = await takeOffBranch(context, commit).then(
    () => (commit.move ? "Nothing was committed or pushed." : "Nothing was pushed."),
    () => `The changes are committed on ${branch}, but were not pushed.`,
  );
  throw landFailed(`${left} ${complaint}`);
}

/** Pushing the branch that a pull request is meant for would land the work without one. */
export async function requireOwnBranch(
  { git, branch, checkout }: LandingContext,
  base: string | undefined,
  remote: string,
): Promise<void> {
  const isMadeForRun = branch === checkout.worktree?.branch;
  const main = isMadeForRun ? undefined : await defaultBranchOf(git, remote);
  if (branch !== base && (isMadeForRun || !(main ? [main] : ["main", "master"]).includes(branch))) return;
  const fix = "Have the agent switch to a new branch, or fork the run into a worktree, and land that.";
  throw landFailed(
    `Nothing was pushed, since the run works on ${branch} itself, and a pull request needs a branch of its own. ${fix}`,
  );
}

/** It returns the pull request's address. */
export async function requestPull({ git, branch, landing }: LandingContext, base: string | undefined): Promise<string> {
  const [title = "", ...body] = landing.message.split(/\r?\n/);
  const opened = await openPullRequest(git, { branch, base, title, body: body.join("\n").trim() });
  if ("url" in opened) return opened.url;
  throw landFailed(`${branch} was pushed, but no pull request was opened. ${opened.complaint}`);
}
