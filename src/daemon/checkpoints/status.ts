import type { Git, RawPath } from "../workspace/git.ts";

export const GITLINK = "160000";

export interface Status {
  head?: string;
  branch?: string;
  /** Files that differ from the index, or that it lacks. */
  changed: RawPath[];
  /** Submodules that the commit or the index has, among the paths that differ. */
  submodules: RawPath[];
  /** Repositories inside this one that are not submodules. */
  clones: RawPath[];
}

/** How many words come before the path, by the kind of entry. */
const WORDS_BEFORE_PATH: Record<string, number> = { "1": 8, u: 10, "?": 1 };

/** Git does not run inside submodules here, since an agent may have written their configuration. */
const STATUS = ["status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"];
const EVERY_FILE = ["--untracked-files=all", "--ignore-submodules=dirty"];

export async function readStatus(git: Git, excluded: string[]): Promise<Status> {
  const status: Status = { changed: [], submodules: [], clones: [] };
  const pathspec = excluded.map((path) => `:(exclude,literal)${path}`);
  for (const entry of await git.fields([...STATUS, ...EVERY_FILE, "--", ...pathspec])) {
    const words = entry.split(" ");
    const [kind = "", code = "", value = "", ...modes] = words;
    if (kind === "#") {
      const isAbsent = value === "(initial)" || value === "(detached)";
      if (code === "branch.oid" && !isAbsent) status.head = value;
      if (code === "branch.head" && !isAbsent) status.branch = Buffer.from(value, "latin1").toString();
      continue;
    }
    const path = words.slice(WORDS_BEFORE_PATH[kind]).join(" ");
    if (kind === "1" && modes.slice(0, 3).includes(GITLINK)) status.submodules.push(path);
    if (path.endsWith("/")) status.clones.push(path.slice(0, -1));
    // `D.` is a file that the commit has and the index lacks, as when an agent commits one that is ignored.
    else if (kind !== "1" || code[1] !== "." || code === "D.") status.changed.push(path);
  }
  return { ...status, changed: [...new Set(status.changed)] };
}
