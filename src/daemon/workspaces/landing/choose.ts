/** Which uncommitted changes a landing commits. */

import { existsSync } from "node:fs";
import { ComputerError } from "../../../wire/errors.ts";
import { Disk } from "../../checkouts/disk.ts";
import { blobIdOf } from "../../checkouts/reproducible.ts";
import { GITLINK, type IndexEntry, markedAmong } from "../../git/index-file.ts";
import { onDisk, type RawPath } from "../../git/raw-path.ts";
import { changesBetween, listTree, type TreeChange } from "../../git/trees.ts";
import { someOf } from "../../shared/paths.ts";
import { asChange } from "../changes.ts";
import { isRepository } from "../checkpoints/checkpoint.ts";
import type { Held } from "../filter.ts";
import { authorshipOf } from "./authorship.ts";
import { type LandingContext, landFailed } from "./context.ts";

export interface Choice {
  chosen: TreeChange[];
  /** Those of them whose content no checkpoint has. */
  unstored: Set<RawPath>;
  held: Held[];
}

export async function chooseChanges(context: LandingContext, index: IndexEntry[], merging: string[]): Promise<Choice> {
  const { workspace, checkout, changes } = context;
  const { filter, known, span } = changes;
  const now = span.after;
  await refuseOpenConflicts(context, index);
  const stored = await changesBetween(workspace.requireCheckpoints().store.objects, now.head, now.files);
  const others = now.unstored.filter((it) => !isRepository(it)).map((it) => asChange(it, now));
  const unstored = new Set(others.map(({ path }) => path));
  const all = [...stored.filter(({ path }) => !unstored.has(path)), ...others];

  const sifted = await filter.sift(all, known);
  const marked = new Set(markedAmong(checkout.top, index));
  let chosen = sifted.passed.filter(({ path }) => !marked.has(path));
  let held = sifted.passed.flatMap((change): Held[] =>
    marked.has(change.path) ? [{ ...change, reason: "overlooked" }] : [],
  );
  for (const change of sifted.held) {
    // A deletion takes no content along, and what an open merge brings is in the repository already.
    const isHarmless = change.after ? await filter.has(merging, change) : change.reason !== "outside";
    if (isHarmless) chosen.push(change);
    else held.push(change);
  }
  await refuseHeldInMerge(context, held, merging);

  let isOwn = (_: RawPath): boolean => true;
  if (!checkout.worktree) {
    const ofRun = await ownInPlace(context, chosen);
    const shown = new Set([...changes.passed, ...changes.held, ...changes.unstored].map(({ path }) => path));
    isOwn = (path) => ofRun.has(path);
    const ofUser = chosen.flatMap((change): Held[] =>
      isOwn(change.path) ? [] : [{ ...change, reason: "not_by_run" }],
    );
    [chosen, held] = [
      chosen.filter(({ path }) => isOwn(path)),
      [...held, ...ofUser].filter(({ path }) => shown.has(path)),
    ];
  }
  return { chosen, unstored, held: [...held, ...(await heldRepositories(context, isOwn))] };
}

/** In the user's own checkout, only files that changed while the run's agent worked alone, and at no other time, go in. */
async function ownInPlace({ workspace, changes }: LandingContext, candidates: TreeChange[]): Promise<Set<RawPath>> {
  if (workspace.record.began)
    throw landFailed("This run began before it had checkpoints, so commit its changes by hand.");
  const { ofRun, ofOthers, unclear } = await authorshipOf(workspace.requireCheckpoints(), changes.span.after);
  const refuse = (among: Set<RawPath>, cause: string): void => {
    const files = candidates.flatMap(({ path }) =>
      ofRun.has(path) && among.has(path) ? changes.filter.shown(path) : [],
    );
    if (files.length > 0)
      throw landFailed(
        `Nothing was committed, since ${someOf(files)} ${cause}. Commit these by hand, or work in a worktree next time.`,
      );
  };
  refuse(ofOthers, "also changed outside the run's turns");
  refuse(unclear, "changed while somebody else may have been at work in the same directory");
  return ofRun;
}

/**
 * An agent in a sandbox cannot stage a file, so a conflict that it has resolved is still open in the index. That counts as
 * resolved only if both sides had the file and it is neither's as it stands. Markers are looked for later, in every file.
 */
async function refuseOpenConflicts(
  { checkout, changes, repository }: LandingContext,
  index: IndexEntry[],
): Promise<void> {
  const disk = new Disk(checkout.top);
  const unmerged = index.filter(({ stage }) => stage > 0);
  const now = unmerged.length > 0 ? await listTree(changes.filter.objects, changes.span.after.files) : undefined;
  const open: string[] = [];
  for (const path of new Set(unmerged.map((entry) => entry.path))) {
    const sides = unmerged.filter((entry) => entry.path === path && entry.stage > 1);
    const ids = [now?.get(path)?.id, await blobIdOf(disk, path, repository.objectFormat)];
    const isEdited = sides.length === 2 && ids[1] !== undefined && !sides.some(({ id }) => ids.includes(id));
    if (!isEdited) open.push(changes.filter.shown(path));
  }
  if (open.length > 0)
    throw new ComputerError(
      "merge_conflict",
      `Nothing was landed, since a conflict is still open in ${someOf(open)}. Have the agent resolve it, and stage the result.`,
      open,
    );
}

/** Leaving such a file out of a merge's commit would undo the other side's change to it. */
async function refuseHeldInMerge({ changes }: LandingContext, held: Held[], merging: string[]): Promise<void> {
  const { filter } = changes;
  for (const { path, before } of merging.length > 0 ? held : [])
    if ((await filter.tracks(merging, path)) && !(await filter.has(merging, { path, after: before })))
      throw landFailed(
        `The open merge changes ${filter.shown(path)}, which Runhold may not commit. Finish the merge on the computer.`,
      );
}

/** A commit cannot hold another repository's files. Where the run has made one, its work would be lost without them. */
async function heldRepositories(
  { changes, checkout }: LandingContext,
  isOwn: (path: RawPath) => boolean,
): Promise<Held[]> {
  const { filter, span, passed, unstored } = changes;
  const disk = new Disk(checkout.top);
  const isProvided = (path: RawPath): boolean =>
    [...disk.filesUnder(path)].every((file) => checkout.provided.isUntouched(disk, file));
  const changed = span.after.unstored.filter(
    (it) => it.reason === "repository" && unstored.includes(it) && isOwn(it.path) && !isProvided(it.path),
  );
  const wasThere = (path: RawPath): boolean => span.before.unstored.some((it) => it.path === path);
  const made: string[] = [];
  for (const { path } of changed)
    if (
      !wasThere(path) &&
      !(await filter.tracks([span.after.files], path)) &&
      existsSync(onDisk(checkout.top, `${path}/.git`))
    )
      made.push(filter.shown(path));
  if (made.length > 0) throw nestedRefusal(made);
  const moved = new Set(passed.flatMap(({ path, after }) => (after?.mode === GITLINK ? path : [])));
  return changed.flatMap(({ path }) => (moved.has(path) ? [] : { path, reason: "repository" as const }));
}

export function nestedRefusal(paths: string[]): Error {
  const fix = "Have the agent remove the .git in there, make it a submodule, or have git ignore it.";
  return landFailed(
    `Nothing was landed, since ${someOf(paths)} is a git repository of its own, and its files would not be in the commit. ${fix}`,
  );
}
