import { readdir } from "node:fs/promises";
import { join } from "node:path";
import picomatch from "picomatch/posix.js";
import type { PathDenial } from "../../domain/policy/reach.ts";

export const MOST_DIRECTORIES = 50_000;
/** These are large, and what a rule protects is not in them. A rule that names one is still applied to it. */
const SKIPPED = new Set([".git", "node_modules"]);

/** The files and directories that denials match now. `isWhole` is false if there were too many directories to search. */
export async function deniedFiles(denials: PathDenial[]): Promise<{ paths: string[]; isWhole: boolean }> {
  const paths = denials.flatMap(({ base, glob }) => (glob ? [] : [base]));
  let searched = 0;
  for (const base of new Set(denials.flatMap(({ base, glob }) => (glob ? [base] : [])))) {
    const globs = denials.flatMap((denial) => (denial.base === base && denial.glob ? [denial.glob] : []));
    const matches = picomatch(globs, { dot: true, flags: "is" });
    const deepest = Math.max(...globs.map((glob) => (glob.includes("**") ? Infinity : glob.split("/").length)));
    const search = async (directory: string, depth: number): Promise<void> => {
      if (++searched > MOST_DIRECTORIES) return;
      for (const entry of await readdir(join(base, directory), { withFileTypes: true }).catch(() => [])) {
        const path = join(directory, entry.name);
        if (matches(path)) paths.push(join(base, path));
        else if (entry.isDirectory() && depth < deepest && !SKIPPED.has(entry.name)) await search(path, depth + 1);
      }
    };
    await search("", 1);
  }
  return { paths, isWhole: searched <= MOST_DIRECTORIES };
}
