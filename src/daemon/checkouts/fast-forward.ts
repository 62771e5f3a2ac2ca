import { mkdirSync, rmdirSync } from "node:fs";
import { differingOnDisk, GITLINK, type IndexEntry, listIndex, type TreeEntry } from "../git/index-file.ts";
import { onDisk, type RawPath } from "../git/raw-path.ts";
import { changesBetween, fastForwardAside, type TreeChange, writeFiles } from "../git/trees.ts";
import { orElse } from "../shared/or-else.ts";
import { Disk } from "./disk.ts";
import type { Locked } from "./lock.ts";
import { reproducibleAmong } from "./reproducible.ts";
import { type FileChange, FilesInTheWay, type Switch } from "./switch.ts";

export const isFileEntry = (entry: TreeEntry | undefined): entry is TreeEntry =>
  entry !== undefined && entry.mode !== GITLINK;

/**
 * Prepares a checkout's index and files for its branch's move from one commit to another. Like git, it leaves other
 * uncommitted work as it is. Unlike git, it refuses to overwrite an ignored file, or an edit that the index is told to
 * overlook.
 */
export async function prepareFastForward(
  draft: Switch,
  checkout: Locked,
  move: { branch: string; from: string; to: string },
): Promise<FileChange[]> {
  const { branch, from, to } = move;
  const { git, top } = checkout;
  const index = await draft.draftIndexOf(checkout, branch);
  const all = await changesBetween(git, from, to);
  const changes = all.filter(({ before, after }) => isFileEntry(before) || isFileEntry(after));
  const disk = new Disk(top);
  const seen = new Map(changes.map(({ path }) => [path, disk.stamp(path)]));
  const tracked = changes.flatMap(({ path, before }) =>
    seen.get(path) && isFileEntry(before) ? { path, entry: before } : [],
  );
  // On a disk that ignores letter case, a file that is renamed from `README` to `Readme` is there under both.
  const known = new Set(tracked.map(({ path }) => seen.get(path)));
  const untracked = changes.flatMap(({ path }) => (seen.get(path) && !known.has(seen.get(path)) ? path : []));
  const inTheWay = [
    ...stagedAmong(all, await listIndex(index)),
    ...(await differingOnDisk(git, tracked)),
    ...untracked,
  ];
  if (inTheWay.length > 0) throw new FilesInTheWay(top, inTheWay);

  await fastForwardAside(index, from, to, draft.fresh);
  // Git writes no file that it takes to be outside a sparse checkout, but one that is there must not go missing.
  const fresh = new Disk(draft.fresh);
  const unwritten = changes.filter(({ path, after }) => seen.get(path) && isFileEntry(after) && !fresh.stamp(path));
  await writeFiles(
    git,
    to,
    unwritten.map(({ path }) => path),
    draft.fresh,
  );
  const reproducible = await reproducibleAmong(git, from, tracked);
  return changes.map(({ path }) => ({ path, seen: seen.get(path), isReproducible: reproducible.has(path) }));
}

function stagedAmong(changes: TreeChange[], entries: IndexEntry[]): RawPath[] {
  const staged = new Map(entries.map((entry) => [entry.path, entry]));
  const isAsCommitted = ({ path, before }: TreeChange): boolean => {
    const entry = staged.get(path);
    return entry?.id === before?.id && entry?.mode === before?.mode && !entry?.stage;
  };
  return changes.flatMap((change) => (isAsCommitted(change) ? [] : change.path));
}

/** Git expects an empty folder for a submodule that is not checked out, and none for one that has gone. */
export function tendSubmoduleFolders({ top }: Locked, changes: TreeChange[]): void {
  for (const { path, before, after } of changes) {
    if (new Disk(top).obstacleTo(path) !== undefined) continue;
    if (after?.mode === GITLINK) orElse(() => mkdirSync(onDisk(top, path), { recursive: true }), undefined);
    else if (before?.mode === GITLINK) orElse(() => rmdirSync(onDisk(top, path)), undefined);
  }
}
