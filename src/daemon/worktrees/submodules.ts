import { existsSync } from "node:fs";
import { join } from "node:path";
import { complaintOf, type Git, readablePath, unlessGitFailed } from "../workspace/git.ts";

/** Checks out a new worktree's submodules, and returns a sentence for each that stays empty. */
export async function fillSubmodules(source: Git, worktree: Git): Promise<string[]> {
  if (!existsSync(join(worktree.directory, ".gitmodules"))) return [];
  const listing = ["config", "-z", "--file", ".gitmodules", "--get-regexp", "^submodule\\..*\\.path$"];
  const warnings: string[] = [];
  for (const entry of (await worktree.fields(listing).catch(unlessGitFailed)) ?? []) {
    const [key = "", path = ""] = readablePath(entry).split("\n");
    const [original, copy] = [source.at(join(source.directory, path)), worktree.at(join(worktree.directory, path))];
    if (await cloneFrom(original, worktree, key.replace(/\.path$/, ""), path)) {
      warnings.push(...(await fillSubmodules(original, copy)));
      continue;
    }
    const fetched = await worktree.tryToAct("submodule", "update", "--init", "--recursive", "--", path);
    if (fetched.failure) warnings.push(`The submodule ${path} is not checked out. ${complaintOf("git", fetched)}`);
  }
  return warnings;
}

/** The source's own clone needs no network and no password, and has the commits that were never pushed. */
async function cloneFrom(original: Git, worktree: Git, section: string, path: string): Promise<boolean> {
  if (!existsSync(join(original.directory, ".git"))) return false;
  const config = {
    [`${section}.url`]: original.directory,
    [`${section}.active`]: "true",
    "protocol.file.allow": "always",
  };
  const { failure } = await worktree.with({ config }).tryToAct("submodule", "update", "--checkout", "--", path);
  const copy = worktree.at(join(worktree.directory, path));
  if (!existsSync(join(copy.directory, ".git"))) return false;
  const origin = await original.ask("remote", "get-url", "origin");
  if (origin) await copy.run("remote", "set-url", "--", "origin", origin);
  return !failure;
}
