/** Git's ignore rules, applied to paths whether or not they are tracked or exist. */
import { posix } from "node:path";
import { withScratch } from "../shared/scratch.ts";
import { fields } from "./exec.ts";
import type { Git } from "./git.ts";
import { type PathEntry, setEntries, type TreeEntry, withDraftIndex } from "./index-file.ts";
import type { RawPath } from "./raw-path.ts";
import { listTree } from "./trees.ts";

const isIgnoreFile = (path: RawPath): boolean => posix.basename(path) === ".gitignore";

/** By the rules that the directory has now. Each entry only says whether its path is a file or a repository. */
export async function matchingIgnoreRules(git: Git, files: Required<PathEntry>[]): Promise<Set<RawPath>> {
  return files.length === 0 ? new Set() : withDraftIndex(git, (draft) => listIgnored(draft, files, []));
}

/** By the `.gitignore` files of a tree, in place of the directory's. */
export async function matchingIgnoreRulesOf(
  git: Git,
  tree: string,
  files: Required<PathEntry>[],
): Promise<Set<RawPath>> {
  if (files.length === 0) return new Set();
  const rules = [...(await listTree(git, tree))].filter(([path]) => isIgnoreFile(path));
  return withScratch((empty) =>
    withDraftIndex(git.with({ variables: { GIT_WORK_TREE: empty } }), (draft) => listIgnored(draft, files, rules)),
  );
}

async function listIgnored(draft: Git, files: PathEntry[], rules: [RawPath, TreeEntry][]): Promise<Set<RawPath>> {
  const ignored = new Set<RawPath>();
  // An index cannot have both a file and a folder of one name, so those that it drops are asked about again.
  for (let asked = files; asked.length > 0; ) {
    await setEntries(draft, [...asked, ...rules.map(([path, entry]) => ({ path, entry }))]);
    // Git reads a missing `.gitignore` from the index if it has this mark.
    const ruleFiles = rules.map(([path]) => path);
    if (rules.length > 0) await fields(draft, ["update-index", "--skip-worktree", "-z", "--stdin"], ruleFiles);
    const [all, matching] = await Promise.all([fields(draft, ["ls-files", "-z"]), entriesMatchingIgnoreRules(draft)]);
    for (const path of matching) ignored.add(path);
    const listed = new Set(all);
    const dropped = asked.filter(({ path }) => !listed.has(path));
    asked = dropped.length < asked.length ? dropped : [];
  }
  return ignored;
}

/** The entries of the index that an ignore rule matches. */
export function entriesMatchingIgnoreRules(git: Git): Promise<RawPath[]> {
  return fields(git, ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]);
}

/** The untracked files that these patterns name, in the syntax of `.gitignore`, and that git also ignores. */
export async function ignoredFilesNamedBy(git: Git, patterns: string[]): Promise<RawPath[]> {
  const excludes = patterns.map((pattern) => `--exclude=${pattern}`);
  return ignoredOnDisk(git, await fields(git, ["ls-files", "-z", "--others", "--ignored", ...excludes]));
}

/** Those of the paths that git ignores, because a rule matches and they are not tracked. */
export function ignoredOnDisk(git: Git, paths: RawPath[]): Promise<RawPath[]> {
  // It exits with 1 if none is ignored.
  return fields(git, ["check-ignore", "-z", "--stdin"], paths).catch(() => []);
}

/** What is in another repository's directory, apart from what its rules ignore. None of its configuration is read. */
export function filesOfNested(git: Git, emptyRepository: string, directory: string): Promise<RawPath[]> {
  const variables = { GIT_DIR: emptyRepository, GIT_WORK_TREE: directory, GIT_INDEX_FILE: `${emptyRepository}/none` };
  return fields(git.at(directory).with({ variables }), ["ls-files", "-z", "--others", "--exclude-standard"]);
}
