import { resolve } from "node:path";
import * as z from "zod";
import { AgentError } from "../drivers/driver.ts";
import type { Git } from "./git.ts";

/** A directory's place in a git repository. */
export const Checkout = z.object({
  top: z.string(),
  /** The way from `top` to the directory. It is empty, or ends with a slash. */
  prefix: z.string(),
  gitDir: z.string(),
  /** What all worktrees of the repository share: objects, branches and configuration. */
  commonDir: z.string(),
  objectFormat: z.string(),
});
export type Checkout = z.infer<typeof Checkout>;

const FACTS = ["--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--show-object-format", "--show-prefix"];

/** Undefined only if git says that there is no repository. Any other failure, such as a damaged one, is thrown. */
export async function checkoutAt(git: Git): Promise<Checkout | undefined> {
  try {
    const facts = await git.with({ variables: { LC_ALL: "C" } }).run("rev-parse", "--path-format=absolute", ...FACTS);
    const [top = "", gitDir = "", commonDir = "", objectFormat = "", prefix = ""] = facts.split("\n");
    return { top, prefix, gitDir, commonDir: resolve(git.directory, commonDir), objectFormat };
  } catch (error) {
    if (error instanceof AgentError && error.message.includes("not a git repository (or any")) return undefined;
    throw error;
  }
}

/**
 * Git for a checkout as it was found. An agent can rewrite the files by which git finds a repository, and could so have
 * the daemon, which is outside any sandbox, run the filters of a configuration that the agent wrote.
 */
export function pinnedTo({ top, gitDir, commonDir }: Checkout, git: Git): Git {
  return git.at(top).with({ variables: { GIT_DIR: gitDir, GIT_COMMON_DIR: commonDir, GIT_WORK_TREE: top } });
}

/** Undefined if `HEAD` is detached. */
export async function currentBranch(git: Git): Promise<string | undefined> {
  return (await git.run("branch", "--show-current")) || undefined;
}

export function commitOf(git: Git, name: string): Promise<string | undefined> {
  return git.ask("rev-parse", "--verify", "--quiet", "--end-of-options", `${name}^{commit}`);
}

export async function isAncestor(git: Git, ancestor: string, descendant: string): Promise<boolean> {
  return (await git.ask("merge-base", "--is-ancestor", ancestor, descendant)) !== undefined;
}
