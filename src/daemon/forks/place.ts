/** Gives a fork its directory, with the files of the checkpoint that it goes on from. */
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { BEFORE_RESTORE, type ForkedFiles, type Parcel } from "../../wire/forks.ts";
import type { Launch } from "../../wire/link.ts";
import type { Checkpoint } from "../checkpoints/checkpoint.ts";
import { changedAmong } from "../checkpoints/compare.ts";
import { checkpointIn } from "../checkpoints/diffs.ts";
import { AgentError } from "../drivers/driver.ts";
import { checkoutAt, commitOf } from "../workspace/checkout.ts";
import { readablePath } from "../workspace/git.ts";
import { someOf } from "../workspace/paths.ts";
import type { Placer } from "../workspace/placer.ts";
import { requireWorktree } from "../workspace/roots.ts";
import type { RunFolder } from "../workspace/run-folder.ts";
import { findClone } from "./clones.ts";
import { unpackParcel } from "./parcel.ts";

/** Each of these returns a sentence for whatever is not as it was. */
export function placeFork(
  placer: Placer,
  run: RunFolder,
  launch: Launch,
  fork: ForkedFiles,
  fetchParcel: () => Promise<Parcel>,
): Promise<string[]> {
  if (fork.travels) return fetchParcel().then((parcel) => arrive(placer, run, launch, fork, parcel));
  const source = placer.runs.get(fork.runId);
  return fork.how === "worktree" ? branchOff(placer, run, launch, fork, source) : moveIn(placer, run, fork, source);
}

async function checkpointOf(source: RunFolder, { point }: ForkedFiles): Promise<Checkpoint> {
  const checkpoints = source.requireCheckpoints();
  const entry = await checkpoints.exclusively(() => checkpoints.ledger.at(point));
  // A turn that a crash cut short has no checkpoint after it, until one is taken.
  const wasCut = !entry && !source.record.closedAt && checkpoints.ledger.entries.at(-1)?.opens === point.turnId;
  return checkpointIn(wasCut ? await checkpoints.mark({ closes: [point.turnId] }) : entry);
}

/** With a copy of its source's checkpoints, a fork can show and fork its inherited turns after the source is deleted. */
async function inheritCheckpoints(run: RunFolder, source: RunFolder, { point }: ForkedFiles): Promise<void> {
  const [own, theirs] = [run.requireCheckpoints(), source.requireCheckpoints()];
  await theirs.exclusively(() => own.store.takeObjectsOf(theirs.store.folder));
  const { entries } = theirs.ledger;
  const last = theirs.ledger.at(point);
  const inherited = entries
    .slice(0, last ? entries.indexOf(last) + 1 : 0)
    .filter(({ closes }) => closes?.[0] !== BEFORE_RESTORE);
  if (own.ledger.entries.length === 0)
    for (const entry of inherited) own.ledger.add({ ...entry, inherited: true, storedBytes: 0 });
}

async function branchOff(
  placer: Placer,
  run: RunFolder,
  launch: Launch,
  fork: ForkedFiles,
  source: RunFolder,
): Promise<string[]> {
  const checkpoint = await checkpointOf(source, fork);
  const { checkout, removedWorktree, worktree = removedWorktree } = source.record;
  if (!checkout || !checkpoint.head)
    throw new AgentError(
      "no_checkpoint",
      "The run's repository had no commit at that turn, so it can have no worktree.",
    );
  const top = fork.placed
    ? await placer.admit(launch.workdir)
    : await placer.admit(worktree?.source ?? checkout.top, checkout.prefix);
  if ((await checkoutAt(run.gitIn(top)))?.commonDir !== checkout.commonDir)
    throw new AgentError("no_checkpoint", `${top} is not in the run's repository. Leave the directory out.`);
  const base = worktree ? worktree.base : checkpoint.branch;
  const warnings = await inWorktree(placer, run, top, launch, base, checkpoint.head);
  await inheritCheckpoints(run, source, fork);
  await checkOut(run, checkpoint.files);
  return [...warnings, ...describeMissing(checkpoint, true)];
}

async function arrive(
  placer: Placer,
  run: RunFolder,
  launch: Launch,
  fork: ForkedFiles,
  { content }: Parcel,
): Promise<string[]> {
  if (!content) throw new AgentError("no_checkpoint", "The service no longer has the fork's files.");
  const found = fork.placed ? launch.workdir : await findClone(run.gitIn, placer.roots, content.remotes);
  const checkout = found ? await checkoutAt(run.gitIn(await placer.admit(found))) : undefined;
  if (!checkout) {
    const repository = content.remotes[0] ?? "the run's repository, which has no remote";
    const cause = found ? `${found} is no git repository` : `No clone of ${repository} was found under the roots`;
    throw new AgentError("no_checkpoint", `${cause} on "${placer.computer}". Clone it there, or name its directory.`);
  }
  const arrived = join(run.path, "arrived.git");
  await unpackParcel(run.gitIn(await placer.admit(checkout.top)), checkout, content, arrived);
  const warnings = await inWorktree(placer, run, checkout.top, launch, content.base, content.head, content.prefix);
  await run.requireCheckpoints().store.takeObjectsOf(arrived);
  await rm(arrived, { recursive: true });
  await checkOut(run, content.files);
  return warnings;
}

async function inWorktree(
  placer: Placer,
  run: RunFolder,
  directory: string,
  { branch }: Launch,
  base: string | undefined,
  commit: string,
  prefix?: string,
): Promise<string[]> {
  const hasBase = base && (await commitOf(run.gitIn(directory), base));
  return placer.inWorktree(run, directory, { base: hasBase ? base : commit, branch, commit, prefix });
}

/** The fork works where its source did, and shares that run's worktree if it has one. */
async function moveIn(placer: Placer, run: RunFolder, fork: ForkedFiles, source: RunFolder): Promise<string[]> {
  const { workdir, worktree } = source.record;
  if (!workdir)
    throw new AgentError("no_checkpoint", "The computer has no record of the run's directory. Name the directory.");
  if (source.record.removedWorktree) await requireWorktree(workdir);
  await placer.admit(workdir, "", worktree?.folder);
  const checkpoint = fork.how === "restore" ? await checkpointOf(source, fork) : undefined;
  const busy = checkpoint && placer.runs.workingIn(source.requireCheckpoints().subject.top);
  if (busy)
    throw new AgentError("in_use", `The run ${busy} is at work in that directory. Stop it, or fork into a worktree.`);
  if (worktree) await Promise.all([source, run].map((it) => it.save({ worktree: { ...worktree, isShared: true } })));
  await placer.runs.settle(run, workdir);
  if (source.checkpoints && run.checkpoints) await inheritCheckpoints(run, source, fork);
  if (!checkpoint) return [];

  const checkpoints = run.requireCheckpoints();
  const undo = { turnId: BEFORE_RESTORE, side: "after" } as const;
  // If an earlier daemon was killed half-way, its checkpoint is the one that has the user's files.
  const replaced = checkpointIn(
    checkpoints.ledger.at(undo) ?? (await checkpoints.mark({ closes: [undo.turnId], inherited: true })),
  );
  // Outside a worktree, what is above the run's directory may be someone else's work.
  const files = await checkpoints.store.graft(replaced.files, checkpoint.files, worktree ? "" : checkpoints.prefix);
  await checkOut(run, files ?? checkpoint.files);
  return describeMissing({ ...checkpoint, leftOut: changedAmong(checkpoint.leftOut, replaced.leftOut) }, false);
}

function checkOut(run: RunFolder, files: string): Promise<void> {
  const checkpoints = run.requireCheckpoints();
  return checkpoints.exclusively(async () => {
    await checkpoints.store.take();
    await checkpoints.store.checkOut(files);
  });
}

function describeMissing({ leftOut }: Checkpoint, isNewWorktree: boolean): string[] {
  const paths = [...new Set(leftOut.map(({ path }) => readablePath(path)))];
  const effect = isNewWorktree ? "so uncommitted changes in them are missing here" : "so they were left as they are";
  return paths.length > 0
    ? [`Checkpoints hold no nested repository or very large file, ${effect}: ${someOf(paths)}.`]
    : [];
}
