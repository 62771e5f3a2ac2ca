/** Indexes. Runhold works in copies and drafts, and changes a checkout's own index only by replacing it whole. */
import { existsSync } from "node:fs";
import { copyFile, rm, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import { withScratch } from "../shared/scratch.ts";
import { ask, fields, run, withoutHooks } from "./exec.ts";
import type { Git } from "./git.ts";
import { onDisk, type RawPath } from "./raw-path.ts";

export const GITLINK = "160000";

export interface TreeEntry {
  mode: string;
  id: string;
}

/** What is to be at a path. Without `entry`, nothing. */
export interface PathEntry {
  path: RawPath;
  entry?: TreeEntry;
}

export interface IndexEntry extends TreeEntry {
  path: RawPath;
  /** Above 0 in a conflict: 1 is the common version, 2 is ours and 3 is theirs. */
  stage: number;
  /** Git has been told to overlook changes to the file, with assume-unchanged or skip-worktree. */
  isMarked: boolean;
}

/** With these, git trusts a file to be unchanged only if all that the disk says of it is. */
const EXACT = {
  "core.splitIndex": "false",
  "index.sparse": "false",
  "core.ignoreStat": "false",
  "core.trustctime": "true",
  "core.checkStat": "default",
};

export function withIndex(git: Git, file: string): Git {
  return git.with({ variables: { GIT_INDEX_FILE: file }, config: EXACT });
}

/** Lends `use` an empty index, or a copy of `original`. */
export function withDraftIndex<T>(git: Git, use: (draft: Git) => Promise<T>, original?: string): Promise<T> {
  return withScratch(async (folder) => {
    const file = join(folder, "index");
    if (original) await copyIndex(original, file);
    return use(withIndex(withoutHooks(git), file).with({ config: { "core.safecrlf": "false" } }));
  });
}

/** Starting from a checkout's index spares git from reading every file again. */
export async function copyIndex(index: string, copy: string): Promise<void> {
  const stats = await stat(index).catch(() => undefined);
  if (!stats) return rm(copy, { force: true });
  await copyFile(index, copy);
  // The copy keeps the index's time. Git rereads only files at least that new, so a later time could hide an edit.
  const seconds = Math.floor(stats.mtimeMs / 1000);
  await utimes(copy, seconds, seconds);
}

export async function listIndex(git: Git): Promise<IndexEntry[]> {
  return (await fields(git, ["ls-files", "-z", "-v", "--stage"])).map((line) => {
    const tab = line.indexOf("\t");
    const [tag = "", mode = "", id = "", stage] = line.slice(0, tab).split(" ");
    return { path: line.slice(tab + 1), mode, id, stage: Number(stage), isMarked: /[a-zS]/.test(tag) };
  });
}

/** The files on the disk whose changes git overlooks. What a sparse checkout leaves out is marked too, but absent. */
export function markedAmong(top: string, entries: IndexEntry[]): RawPath[] {
  return entries.flatMap(({ path, stage, isMarked }) =>
    isMarked && stage === 0 && existsSync(onDisk(top, path)) ? path : [],
  );
}

/** Has git look at the marked files, and returns all of the index's entries. */
export async function clearMarks(git: Git): Promise<IndexEntry[]> {
  const entries = await listIndex(git);
  const paths = markedAmong(git.directory, entries);
  for (const flag of paths.length > 0 ? ["--no-assume-unchanged", "--no-skip-worktree"] : [])
    await fields(git, ["update-index", flag, "-z", "--stdin"], paths);
  return entries;
}

/** The entries get no size or time, so git reads their files again when it next looks. */
export async function setEntries(git: Git, entries: PathEntry[]): Promise<void> {
  if (entries.length === 0) return;
  const removed = entries.flatMap(({ path, entry }) => (entry ? [] : path));
  if (removed.length > 0) await fields(git, ["update-index", "--force-remove", "-z", "--stdin"], removed);
  const lines = entries.flatMap(({ path, entry }) => (entry ? `${entry.mode} ${entry.id}\t${path}` : []));
  if (lines.length > 0) await fields(git, ["update-index", "-z", "--index-info"], lines);
}

/** Gives these paths the entries that they had, with the stages of any conflict. */
export async function putEntriesBack(
  git: Git,
  paths: RawPath[],
  entries: Omit<IndexEntry, "isMarked">[],
): Promise<void> {
  await setEntries(
    git,
    paths.map((path) => ({ path })),
  );
  const lines = entries.map(({ path, mode, id, stage }) => `${mode} ${id} ${stage}\t${path}`);
  if (lines.length > 0) await fields(git, ["update-index", "-z", "--index-info"], lines);
}

/** Stores the files as they are on the disk, through their filters. One that is gone is removed. */
export async function addFromDisk(git: Git, paths: RawPath[]): Promise<void> {
  if (paths.length > 0) await fields(git, ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], paths);
}

export async function resetIndex(git: Git, tree: string | undefined): Promise<void> {
  await run(git, ["read-tree", ...(tree ? ["--reset", tree] : ["--empty"])]);
}

export async function refreshIndex(git: Git): Promise<void> {
  await ask(git, ["update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh"]);
}

/** A sparse or partial clone lacks the files that are not checked out. */
export function writeTree(git: Git): Promise<string> {
  return run(git, ["write-tree", "--missing-ok"]);
}

/** The paths whose file does not have this content, as git reads it. A file that is missing is among them. */
export async function differingOnDisk(git: Git, entries: PathEntry[]): Promise<RawPath[]> {
  if (entries.length === 0) return [];
  return withDraftIndex(git, async (draft) => {
    await setEntries(draft, entries);
    await refreshIndex(draft);
    return fields(draft, ["diff-files", "-z", "--name-only", "--ignore-submodules"]);
  });
}

/** The files that the index has or could have, without those that are ignored or deleted. */
export async function listFiles(git: Git): Promise<RawPath[]> {
  const list = (...which: string[]): Promise<RawPath[]> => fields(git, ["ls-files", "-z", ...which]);
  const [known, deleted] = await Promise.all([list("--cached", "--others", "--exclude-standard"), list("--deleted")]);
  const gone = new Set(deleted);
  return [...new Set(known)].filter((path) => !gone.has(path));
}
