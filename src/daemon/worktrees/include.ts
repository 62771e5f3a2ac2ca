import { cp, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { messageOf } from "../../wire/errors.ts";
import { type Git, type RawPath, readablePath, unlessGitFailed } from "../workspace/git.ts";
import { leadsInside, someOf } from "../workspace/paths.ts";

const INCLUDE_FILE = ".worktreeinclude";

/** Copies the ignored files that the source's `.worktreeinclude` names, such as `.env`, and returns any warnings. */
export async function copyIncluded(source: Git, worktree: Git): Promise<string[]> {
  const list = await readFile(join(source.directory, INCLUDE_FILE)).catch(() => undefined);
  if (!list) return [];
  if (list.includes(0)) return [`${INCLUDE_FILE} is not UTF-8 text. Save it again with that encoding.`];
  const patterns = patternsIn(list.toString()).map((pattern) => `--exclude=${pattern}`);
  if (patterns.length === 0) return [];
  const named = await source.fields(["ls-files", "-z", "--others", "--ignored", ...patterns]);
  const ignored = await ignoredAmong(source, named);
  // A file that the worktree's branch does not ignore would go into its next commit.
  const wanted = new Set(await ignoredAmong(worktree, ignored));

  const failures: string[] = [];
  for (const path of ignored) {
    const name = readablePath(path);
    const failure = wanted.has(path)
      ? await copyInto(worktree.directory, name, source.directory).catch(messageOf)
      : "the worktree's branch does not ignore it";
    if (failure) failures.push(`${name} (${failure})`);
  }
  return failures.length > 0 ? [`Some files of ${INCLUDE_FILE} were not copied: ${someOf(failures)}.`] : [];
}

/** Git itself would take an indent, or a carriage return that ends a line alone, for a part of a file's name. */
function patternsIn(list: string): string[] {
  const lines = list.split(/[\r\n]/).map((line) => line.trim());
  return lines.filter((line) => line && !line.startsWith("#"));
}

async function ignoredAmong(git: Git, paths: RawPath[]): Promise<RawPath[]> {
  // It exits with 1 if none is ignored.
  return (await git.fields(["check-ignore", "-z", "--stdin"], paths).catch(unlessGitFailed)) ?? [];
}

async function copyInto(worktree: string, path: string, source: string): Promise<void> {
  const copy = join(worktree, path);
  if (!(await leadsInside([worktree], dirname(copy)))) throw new Error("its folder is a link out of the worktree");
  await cp(join(source, path), copy, { recursive: true, force: false, verbatimSymlinks: true });
}
