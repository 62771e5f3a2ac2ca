import { readFile, realpath, stat } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";

export interface Repository {
  /** The top of the checkout that holds the directory. */
  checkout: string;
  gitDir: string;
  /** What all of the repository's worktrees share. */
  commonDir: string;
  /** The first checkout, by which a person knows the repository. */
  main: string;
}

/** A real path, and each directory above it. */
export function ancestorsOf(directory: string): string[] {
  return directory === "/" ? [directory] : [directory, ...ancestorsOf(dirname(directory))];
}

const textOf = (path: string): Promise<string | undefined> =>
  readFile(path, "utf8").then(
    (text) => text.trim(),
    () => undefined,
  );

const real = (path: string): Promise<string | undefined> => realpath(path).catch(() => undefined);

/**
 * The repository that holds a real path. It does not ask git, because a folder that anybody wrote can name another
 * repository as its own, and would then get that one's trust and write access. The repository must name it back.
 */
export async function repositoryOf(directory: string): Promise<Repository | undefined> {
  for (const checkout of ancestorsOf(directory)) {
    const dotGit = join(checkout, ".git");
    const stats = await stat(dotGit).catch(() => undefined);
    if (!stats) continue;
    const own = { checkout, gitDir: dotGit, commonDir: dotGit, main: checkout };
    const named = stats.isFile() && (await textOf(dotGit))?.replace(/^gitdir: /, "");
    const gitDir = named && (await real(resolve(checkout, named)));
    if (!gitDir) return own;
    const back = await textOf(join(gitDir, "gitdir"));
    if (back && basename(dirname(gitDir)) === "worktrees" && (await real(resolve(gitDir, back))) === dotGit) {
      const commonDir = dirname(dirname(gitDir));
      return { checkout, gitDir, commonDir, main: basename(commonDir) === ".git" ? dirname(commonDir) : commonDir };
    }
    // A submodule's repository is kept inside that of the checkout around it.
    const outer = checkout === "/" ? undefined : await repositoryOf(dirname(checkout));
    return outer && gitDir.startsWith(join(outer.gitDir, "modules/")) ? { ...own, gitDir, commonDir: gitDir } : own;
  }
  return undefined;
}
