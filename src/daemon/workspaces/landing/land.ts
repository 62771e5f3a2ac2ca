import { existsSync } from "node:fs";
import { ComputerError, messageOf } from "../../../wire/errors.ts";
import type { Landed, Landing } from "../../../wire/workspaces.ts";
import type { Checkout } from "../../checkouts/checkout.ts";
import type { Locked } from "../../checkouts/lock.ts";
import { branchNameIn, branchRef, commitOf, currentBranch } from "../../git/branches.ts";
import type { Git } from "../../git/git.ts";
import { findRepository, forgetOpenMerge, openOperation, type Repository } from "../../git/repository.ts";
import { requireGitTo } from "../../git/version.ts";
import { checkoutWith } from "../../git/worktrees.ts";
import { changesIn, requireVersion, spanOfRun } from "../changes.ts";
import type { Workspace } from "../workspace.ts";
import { type PreparedCommit, prepareCommit, putOnBranch } from "./commit.ts";
import { type LandingContext, landFailed } from "./context.ts";
import { hooksOf, requireTrustedHooks } from "./hooks.ts";
import { type MergeTarget, merge } from "./merge.ts";
import { push, requestPull, requireOwnBranch, requireRemote } from "./publish.ts";

/** Each step finds its work done if it is repeated, so an order that a crash has cut short can be carried out again. */
export async function land(workspace: Workspace, landing: Landing): Promise<Landed> {
  if (workspace.record.lastLanding?.id === landing.id) return workspace.record.lastLanding.landed;
  const { checkout, repository, git } = await repositoryOf(workspace);
  const { checkouts } = workspace.services;
  const base = landing.into ?? (await baseBranchOf(workspace));
  const inContext = async (locked: Locked, target?: MergeTarget): Promise<Landed> =>
    carryOut(
      await contextFor({ workspace, landing, checkout: locked, repository, git }).catch(notLanded),
      base,
      target,
    );
  if (landing.action !== "merge") return checkouts.locks.alone([checkout], inContext);

  if (!checkout.worktree)
    throw landFailed("This run works in the checkout itself, so it has no branch of its own to merge. Commit instead.");
  if (!base) throw landFailed("The worktree did not begin from a branch. Name one to merge into.");
  await requireGitTo(git, "merge");
  const top = await checkoutWith(git, base);
  if (top === checkout.top) throw landFailed(`The run works on "${base}" itself. Name another branch to merge into.`);
  const other = top ? [checkouts.at(top, (await findRepository(git.at(top)))?.repository)] : [];
  // Two runs that merge at once would each start from the same commit, and the second could not follow the first.
  const topic = `${repository.commonDir} ${base}`;
  return checkouts.locks.alone(
    [checkout, ...other],
    (own, theirs) => inContext(own, { branch: base, checkout: theirs }),
    topic,
  );
}

export async function repositoryOf({
  checkout,
}: Workspace): Promise<{ checkout: Checkout; repository: Repository; git: Git }> {
  if (!checkout?.repository)
    throw landFailed("The run's directory was not part of a git repository when the run began, so it cannot land.");
  if (!existsSync(checkout.top)) throw landFailed("The run's directory has been removed, so nothing is left to land.");
  return { checkout, repository: checkout.repository, git: await checkout.unpinnedGit() };
}

/** A worktree of the first release has no record of its base, and takes the branch of its source. */
export async function baseBranchOf({ record, checkout }: Workspace): Promise<string | undefined> {
  const { base, source } = checkout?.worktree ?? {};
  if (base) return branchNameIn(base);
  return source && record.began && checkout ? currentBranch(checkout.services.gitIn(source)) : undefined;
}

/** For a step before anything has moved. What git or the disk says of a failure does not tell a person that. */
function notLanded(error: unknown): never {
  if (error instanceof ComputerError && error.code !== "git_failed") throw error;
  throw landFailed(`Nothing was landed. ${messageOf(error)}`);
}

async function contextFor(known: Omit<LandingContext, "hooks" | "branch" | "changes">): Promise<LandingContext> {
  const { workspace, checkout, repository, git } = known;
  const operation = openOperation(repository);
  if (operation && (operation !== "merge" || !checkout.worktree))
    throw landFailed(
      `Nothing was landed, since a ${operation} is open in the run's directory. Have the agent finish or abort it.`,
    );
  const now = await workspace.requireCheckpoints().look();
  if (!now.branch) throw landFailed("No branch is checked out in the run's directory. Have the agent switch to one.");
  const changes = await changesIn(workspace, await spanOfRun(workspace, now));
  return { ...known, branch: now.branch, changes, hooks: await hooksOf(checkout, git) };
}

async function carryOut(context: LandingContext, base: string | undefined, target?: MergeTarget): Promise<Landed> {
  const { workspace, landing, git, changes } = context;
  const { action, id } = landing;
  const branch = target?.branch ?? (action === "push" ? landing.into : undefined) ?? context.branch;
  const tip = await commitOf(git, branchRef(branch));
  const { landing: begun, lastLanding } = workspace.record;
  const before = begun?.id === id ? begun.before : tip;
  // Once a crash has left the branch moved, the review has done its work, and a hook may have changed the files since.
  if (before === tip) requireVersion(changes, landing.version);
  await requireTrustedHooks(context);
  const remote = action === "push" || action === "pull-request" ? await requireRemote(context, branch) : undefined;
  if (remote && action === "pull-request") await requireOwnBranch(context, base, remote);
  await workspace.save({ landing: { id, before } }).catch(notLanded);

  const prepared = await prepareCommit(context).catch(notLanded);
  const { commit, warnings } = await move(context, prepared, { branch, remote, target });
  warnings.push(...(await afterCommit(context, prepared)));
  const url = action === "pull-request" ? await requestPull(context, base) : undefined;
  const last = lastLanding?.landed;
  const isRepeat = last?.commit === commit && last.branch === branch && !last.unchanged;
  const landed: Landed = {
    commit,
    branch,
    url,
    unchanged: (!remote && commit === before && !isRepeat) || undefined,
    leftOut: changes.filter.name(prepared.held),
    warnings: warnings.length > 0 ? warnings : undefined,
  };
  // It has happened, whether or not the disk takes a note of that.
  await workspace.save({ landing: undefined, lastLanding: { id, landed } }).catch(() => {});
  return landed;
}

async function move(
  context: LandingContext,
  prepared: PreparedCommit,
  { branch, remote, target }: { branch: string; remote?: string; target?: MergeTarget },
): Promise<{ commit: string; warnings: string[] }> {
  if (target) return merge(context, prepared, target);
  if (remote) return { commit: await push(context, prepared, branch, remote), warnings: [] };
  await putOnBranch(context, prepared);
  return { commit: prepared.tip, warnings: [] };
}

/** Nothing here can take the landing back, so a failure is only told. */
async function afterCommit({ git, hooks, repository }: LandingContext, { move }: PreparedCommit): Promise<string[]> {
  const steps = async (): Promise<string | undefined> => {
    if (openOperation(repository) === "merge") await forgetOpenMerge(git);
    return move && hooks.run("post-commit");
  };
  const warning = await steps().catch(messageOf);
  return warning ? [warning] : [];
}
