import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Checkpoint } from "../checkpoints/checkpoint.ts";
import type { Checkpoints } from "../checkpoints/checkpoints.ts";
import { changedAmong } from "../checkpoints/compare.ts";
import { checkpointIn } from "../checkpoints/diffs.ts";
import { type Git, onDisk, pathList, type RawPath, readablePath } from "../workspace/git.ts";
import { someOf } from "../workspace/paths.ts";
import type { RunFolder } from "../workspace/run-folder.ts";
import { landFailed, MergeConflict } from "./failure.ts";

export function unmergedIn(git: Git): Promise<RawPath[]> {
  return git.fields(["diff", "--name-only", "-z", "--diff-filter=U"]);
}

/** Commits all that a worktree holds. Whatever is in it is the run's. */
export async function commitWorktree(git: Git, gitDir: string, message: string): Promise<void> {
  const marked: string[] = [];
  for (const path of await unmergedIn(git)) {
    const text = await readFile(onDisk(git.directory, path), "latin1").catch(() => "");
    if (/^<{7} /m.test(text)) marked.push(readablePath(path));
  }
  if (marked.length > 0)
    throw new MergeConflict(marked, `Conflict markers are left in ${someOf(marked)}. Have the agent resolve them.`);
  await git.act("add", "--all");
  const hasChanges = (await git.ask("diff", "--cached", "--quiet")) === undefined;
  if (hasChanges || existsSync(join(gitDir, "MERGE_HEAD"))) await git.act("commit", "--quiet", "--message", message);
}

/** Commits in the user's own checkout. Only files that changed during the run's turns, and at no other time, go in. */
export async function commitOwnChanges(run: RunFolder, git: Git, message: string): Promise<void> {
  if (run.record.began) throw landFailed("This run began before it had checkpoints, so commit its changes by hand.");
  const { ofRun, ofOthers } = await attributeChanges(run.requireCheckpoints());
  const mixed = ofRun.filter((path) => ofOthers.has(path)).map(readablePath);
  if (mixed.length > 0) {
    const fix = "Commit these by hand, or work in a worktree next time.";
    throw landFailed(`Nothing was committed, since ${someOf(mixed)} also changed outside the run's turns. ${fix}`);
  }
  if (ofRun.length === 0) return;

  const withPaths = async (paths: RawPath[], ...command: string[]): Promise<void> => {
    if (paths.length === 0) return;
    const file = join(run.path, "paths");
    await writeFile(file, pathList(paths));
    await git.act("--literal-pathspecs", ...command, `--pathspec-from-file=${file}`, "--pathspec-file-nul");
  };
  const tracked = new Set(await git.fields(["ls-files", "-z"]));
  const added = ofRun.filter((path) => !tracked.has(path) && existsSync(onDisk(git.directory, path)));
  await withPaths(added, "add", "--intent-to-add", "--force");
  await withPaths(ofRun, "commit", "--quiet", "--only", "--message", message).catch(async (error) => {
    await withPaths(added, "rm", "--quiet", "--cached");
    throw error;
  });
}

/** Sorts the uncommitted changes by when they were made. A file may be in both. */
async function attributeChanges(checkpoints: Checkpoints): Promise<{ ofRun: RawPath[]; ofOthers: Set<RawPath> }> {
  const { objects } = checkpoints.store;
  const between = async (before: string, after: string): Promise<RawPath[]> =>
    before === after ? [] : objects.fields(["diff-tree", "-r", "-z", "--name-only", before, after]);
  const uncommitted = async ({ head, files, leftOut }: Checkpoint): Promise<Set<RawPath>> => {
    const stored = await (head ? between(head, files) : objects.fields(["ls-tree", "-r", "-z", "--name-only", files]));
    return new Set([...stored, ...leftOut.filter(({ reason }) => reason === "large").map(({ path }) => path)]);
  };

  const now = { checkpoint: await checkpoints.look(), storedBytes: 0, closes: undefined, opens: undefined };
  const [first, ...later] = [...checkpoints.ledger.own, now];
  let before = checkpointIn(first);
  let ofRun = new Set<RawPath>();
  let ofOthers = await uncommitted(before);
  for (const entry of later) {
    const after = checkpointIn(entry);
    const large = changedAmong(before.leftOut, after.leftOut).map(({ path }) => path);
    for (const path of [...(await between(before.files, after.files)), ...large])
      (entry.closes ? ofRun : ofOthers).add(path);
    if (after.head !== before.head || entry === now) {
      const left = await uncommitted(after);
      const stillLeft = (paths: Set<RawPath>): Set<RawPath> => new Set([...paths].filter((path) => left.has(path)));
      [ofRun, ofOthers] = [stillLeft(ofRun), stillLeft(ofOthers)];
    }
    before = after;
  }
  return { ofRun: [...ofRun], ofOthers };
}
