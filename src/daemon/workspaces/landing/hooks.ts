/** The hooks that a landing runs. They run outside any sandbox, so one that the agent has written needs a person's word. */

import { existsSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { ComputerError } from "../../../wire/errors.ts";
import { sourceOf } from "../../checkouts/add-worktree.ts";
import type { Checkout } from "../../checkouts/checkout.ts";
import { Disk } from "../../checkouts/disk.ts";
import { blobIdOf } from "../../checkouts/reproducible.ts";
import type { Git } from "../../git/git.ts";
import { Hooks, hooksFolder } from "../../git/hooks.ts";
import { type RawPath, rawPath, readablePath } from "../../git/raw-path.ts";
import { isInside, someOf } from "../../shared/paths.ts";
import type { LandingContext } from "./context.ts";

/** The files from which well-known hooks take the commands that they run. */
const HOOK_SETTINGS = [
  ".pre-commit-config.yaml",
  "lefthook.yml",
  ".lefthook.yml",
  "lefthook.yaml",
  "lefthook-local.yml",
];

/** Where a worktree lacks the folder that the repository names for hooks, those of the user's checkout serve. */
export async function hooksOf(checkout: Checkout, git: Git): Promise<Hooks> {
  const own = await hooksFolder(git);
  const source = existsSync(own) ? undefined : await sourceOf(checkout);
  return new Hooks(git, source ? await hooksFolder(source) : own);
}

export async function requireTrustedHooks({
  hooks,
  checkout,
  workspace,
  changes,
  landing,
}: LandingContext): Promise<void> {
  if (landing.trustHooks) return;
  // husky's own scripts are in `_`, and call the repository's, which are beside that.
  const folder = basename(hooks.folder) === "_" ? dirname(hooks.folder) : hooks.folder;
  const top = isInside(checkout.top, folder) && folder !== checkout.top ? checkout.top : dirname(folder);
  const [disk, own] = [new Disk(top), new Disk(checkout.top)];
  const scripts = [...disk.filesUnder(rawPath(relative(top, folder)))].filter((path) => !path.endsWith(".sample"));
  if (scripts.length === 0) return;

  const source = await sourceOf(checkout);
  const { ledger } = workspace.requireCheckpoints();
  const inDiff = new Set(checkout.worktree ? changes.passed.map(({ path }) => path) : []);
  const isAgents = async (at: Disk, path: RawPath): Promise<boolean> => {
    const stats = at.stats(path);
    if (!stats || !((at.top === checkout.top && inDiff.has(path)) || ledger.wasAtWork(Number(stats.ctimeMs))))
      return false;
    const original =
      source && at.top === checkout.top ? await blobIdOf(new Disk(source.directory), path, "sha1") : undefined;
    return original !== (await blobIdOf(at, path, "sha1"));
  };
  const changed: string[] = [];
  for (const [at, path] of [
    ...scripts.map((it) => [disk, it] as const),
    ...HOOK_SETTINGS.map((it) => [own, it] as const),
  ])
    if (await isAgents(at, path))
      changed.push(at.top === checkout.top ? changes.filter.shown(path) : join(top, readablePath(path)));
  if (changed.length === 0) return;
  const fix = "Read them first. To run them, land again and trust them: --trust-hooks, or trustHooks in the API.";
  throw new ComputerError(
    "hooks_changed",
    `Nothing was landed, since these hooks changed while the agent worked, and would run outside any sandbox: ${someOf(changed)}. ${fix}`,
    changed,
  );
}
