/** Committing a run's uncommitted changes. The commit is made aside, and the branch and the index then move together. */
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { ComputerError } from "../../../wire/errors.ts";
import { Disk } from "../../checkouts/disk.ts";
import { type Switch, switchTo } from "../../checkouts/switch.ts";
import { branchRef, isAncestor, type RefMove, treeOf } from "../../git/branches.ts";
import { createCommit } from "../../git/commits.ts";
import type { Git } from "../../git/git.ts";
import type { Hooks } from "../../git/hooks.ts";
import {
  addFromDisk,
  GITLINK,
  type IndexEntry,
  listIndex,
  type PathEntry,
  putEntriesBack,
  resetIndex,
  setEntries,
  withDraftIndex,
  writeTree,
} from "../../git/index-file.ts";
import { mergeHeads } from "../../git/repository.ts";
import { changesBetween, type TreeChange } from "../../git/trees.ts";
import { withScratch } from "../../shared/scratch.ts";
import type { Held } from "../filter.ts";
import { checkTree } from "./checks.ts";
import { type Choice, chooseChanges } from "./choose.ts";
import { type LandingContext, landFailed } from "./context.ts";

export interface PreparedCommit {
  /** The branch's commit once the changes are committed. */
  tip: string;
  /** Absent if there is nothing to commit. */
  move?: RefMove & { to: string };
  /** What the index is to have, and what it has now at those paths. */
  entries: PathEntry[];
  replaced: IndexEntry[];
  held: Held[];
}

export async function prepareCommit(context: LandingContext): Promise<PreparedCommit> {
  const { checkout, repository, changes, git, branch } = context;
  const { head } = changes.span.after;
  const merging: string[] = [];
  for (const commit of mergeHeads(repository))
    if (!head || !(await isAncestor(git, commit, head))) merging.push(commit);
  const index = await listIndex(checkout.git);
  const choice = await chooseChanges(context, index, merging);

  const build = async (draft: Git): Promise<string | undefined> => {
    const tree = await stage(context, draft, choice);
    const isEmpty = merging.length === 0 && (head ? tree === (await treeOf(git, head)) : choice.chosen.length === 0);
    await checkTree(context, tree);
    if (isEmpty) return undefined;
    await unlessRefused(context.hooks.run("pre-commit", [], draft));
    const message = await messageAfterHooks(context.hooks, context.landing.message, draft);
    return createCommit(git, await withoutHeld(context, draft, tree), [...(head ? [head] : []), ...merging], message);
  };
  const commit = await withDraftIndex(checkout.git, build, join(repository.gitDir, "index"));
  const tip = commit ?? head;
  if (!tip) throw landFailed("The run has changed nothing, so there is nothing to commit.");
  if (!commit) return { tip, entries: [], replaced: [], held: choice.held };

  const committed = await changesBetween(git, head, commit);
  const paths = new Set([...committed, ...index.filter(({ stage }) => stage > 0)].map(({ path }) => path));
  const after = new Map([...choice.chosen, ...committed].map((change) => [change.path, change.after]));
  const ours = (path: string): IndexEntry | undefined => index.find((it) => it.path === path && it.stage === 2);
  const entries = [...paths].map((path) => ({ path, entry: after.has(path) ? after.get(path) : ours(path) }));
  const move = { ref: branchRef(branch), from: head, to: commit };
  return { tip, move, entries, replaced: index.filter(({ path }) => paths.has(path)), held: choice.held };
}

/** The files are read from the disk, so that LFS and other filters store them for the user, and must be those that were seen. */
async function stage(
  { checkout, changes, git }: LandingContext,
  draft: Git,
  { chosen, unstored }: Choice,
): Promise<string> {
  const { head, caveat } = changes.span.after;
  const disk = new Disk(checkout.top);
  const seen = chosen.filter(({ path }) => !unstored.has(path));
  await resetIndex(draft, head);
  await setEntries(
    draft,
    seen.map(({ path, after }) => ({ path, entry: after })),
  );
  await addFromDisk(
    draft,
    chosen.flatMap(({ path, after }) => (after && after.mode !== GITLINK && disk.stamp(path) ? path : [])),
  );
  const tree = await writeTree(draft);
  const staged = new Map((await changesBetween(git, head, tree)).map(({ path, after }) => [path, after?.id]));
  const hasMoved = ({ path, after }: TreeChange): boolean => staged.get(path) !== after?.id;
  if (!caveat && seen.some(hasMoved))
    throw new ComputerError(
      "changes_moved",
      "A file was saved while the landing read it, so nothing was landed. Look at the diff again.",
    );
  return tree;
}

/** A hook may format the files and stage them again. If it stages everything, the filter still holds. */
async function withoutHeld({ changes, git }: LandingContext, draft: Git, before: string): Promise<string> {
  const tree = await writeTree(draft);
  const { held } = await changes.filter.sift(await changesBetween(git, before, tree), changes.known);
  await setEntries(
    draft,
    held.map(({ path, before: entry }) => ({ path, entry })),
  );
  return held.length > 0 ? writeTree(draft) : tree;
}

/** Throws a hook's refusal. */
export async function unlessRefused(outcome: Promise<string | undefined>): Promise<void> {
  const refusal = await outcome;
  if (refusal) throw landFailed(`Nothing was landed. ${refusal}`);
}

export function messageAfterHooks(hooks: Hooks, message: string, draft?: Git, source = "message"): Promise<string> {
  return withScratch(async (folder) => {
    const file = join(folder, "COMMIT_EDITMSG");
    await writeFile(file, `${message}\n`);
    await unlessRefused(hooks.run("prepare-commit-msg", [file, source], draft));
    await unlessRefused(hooks.run("commit-msg", [file], draft));
    return readFile(file, "utf8");
  });
}

/** Adds the commit to a switch, and returns the move of its branch. */
export async function draftCommit(
  { checkout, branch }: LandingContext,
  draft: Switch,
  { move, entries }: PreparedCommit,
): Promise<RefMove[]> {
  if (!move) return [];
  await setEntries(await draft.draftIndexOf(checkout, branch), entries);
  return [move];
}

export async function putOnBranch(context: LandingContext, commit: PreparedCommit): Promise<void> {
  const cause = { runId: context.workspace.runId, reason: "merge" } as const;
  if (commit.move)
    await switchTo(context.checkout, cause, async (draft) => ({ refs: await draftCommit(context, draft, commit) }));
}

/** Takes back `putOnBranch`. The files were never touched, so the changes are uncommitted again. */
export async function takeOffBranch(
  { checkout, workspace, branch }: LandingContext,
  { move, entries, replaced }: PreparedCommit,
): Promise<void> {
  if (!move) return;
  await switchTo(checkout, { runId: workspace.runId, reason: "merge" }, async (draft) => {
    await putEntriesBack(
      await draft.draftIndexOf(checkout, branch),
      entries.map(({ path }) => path),
      replaced,
    );
    return { refs: [{ ref: move.ref, from: move.to, to: move.from }] };
  });
}
