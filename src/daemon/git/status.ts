import { fields } from "./exec.ts";
import type { Git } from "./git.ts";
import { type RawPath, readablePath } from "./raw-path.ts";

export interface Status {
  head?: string;
  branch?: string;
  /** Files that differ from the index, or that it lacks. */
  unstaged: RawPath[];
  /** Entries of the index that differ from the commit. */
  staged: RawPath[];
  /** Repositories inside this one that the index lacks. */
  clones: RawPath[];
  /** A folder that a rule matches stands for all that is in it, and ends with a slash. */
  ignored: RawPath[];
}

/** How many words come before the path, by the kind of entry. */
const WORDS_BEFORE_PATH: Record<string, number> = { "1": 8, u: 10, "?": 1, "!": 1 };

const STATUS = ["status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"];
/** Git does not run inside submodules here, since an agent may have written their configuration. */
const EVERY_FILE = ["--untracked-files=all", "--ignored=matching", "--ignore-submodules=dirty"];

export async function readStatus(git: Git, excluded: string[] = []): Promise<Status> {
  const status: Status = { unstaged: [], staged: [], clones: [], ignored: [] };
  const pathspec = excluded.map((path) => `:(exclude,literal)${path}`);
  for (const entry of await fields(git, [...STATUS, ...EVERY_FILE, "--", ...pathspec])) {
    const words = entry.split(" ");
    const [kind = "", code = "", value = ""] = words;
    const path = words.slice(WORDS_BEFORE_PATH[kind]).join(" ");
    if (kind === "#") {
      const isAbsent = value === "(initial)" || value === "(detached)";
      if (code === "branch.oid" && !isAbsent) status.head = value;
      if (code === "branch.head" && !isAbsent) status.branch = readablePath(value);
    } else if (kind === "!") status.ignored.push(path);
    else if (path.endsWith("/")) status.clones.push(path.slice(0, -1));
    else {
      if (kind !== "?" && code[0] !== ".") status.staged.push(path);
      if (kind !== "1" || code[1] !== ".") status.unstaged.push(path);
    }
  }
  return status;
}
