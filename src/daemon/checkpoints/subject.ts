import { lstatSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { homedir } from "node:os";
import { join, relative } from "node:path";
import * as z from "zod";
import { limits, MiB } from "../../wire/limits.ts";
import { AgentError } from "../drivers/driver.ts";
import { orElse } from "../or-else.ts";
import { Checkout } from "../workspace/checkout.ts";
import type { Git } from "../workspace/git.ts";
import { destinationOf, isInside, leadsInside } from "../workspace/paths.ts";
import { walk } from "../workspace/walk.ts";

/** What a run's checkpoints are taken of. */
export const Subject = z.object({
  top: z.string(),
  /** Absent for a directory that is no repository. */
  checkout: Checkout.optional(),
  /** The part of `top` whose content may be stored, as a prefix. Of the rest, only that it changed is noted. */
  scope: z.string(),
  /** Runhold's own folders inside `top`, relative to it. */
  excluded: z.array(z.string()),
});
export type Subject = z.infer<typeof Subject>;

export interface Surroundings {
  /** Where the run may work. */
  allowed: string[];
  /** Runhold's own folders. */
  ownFolders: string[];
}

/** Decides what a run's checkpoints are of: its whole repository, or just its directory. */
export async function subjectOf(git: Git, found: Checkout | undefined, around: Surroundings): Promise<Subject> {
  const home = await destinationOf(git.env.HOME ?? homedir());
  // A repository of dotfiles, or one that ignores the directory, says nothing about what is in it.
  const isForeign = found?.prefix && (found.top === home || (await git.ask("check-ignore", ".")) !== undefined);
  const checkout = isForeign ? undefined : found;
  const top = checkout?.top ?? (await realpath(git.directory));
  const ownFolders = (await Promise.all(around.ownFolders.map(destinationOf))).filter((it) => it !== undefined);
  const excluded = ownFolders.filter((it) => it !== top && isInside(top, it)).map((it) => relative(top, it));
  if (!checkout) await requireSmall(top, excluded);
  return { top, checkout, scope: (await leadsInside(around.allowed, top)) ? "" : (checkout?.prefix ?? ""), excluded };
}

async function requireSmall(directory: string, excluded: string[]): Promise<void> {
  const { plainDirectoryFiles, plainDirectoryBytes } = limits;
  const files = await walk(directory, plainDirectoryFiles, excluded);
  const sizeOf = (file: string): number => orElse(() => lstatSync(join(directory, file)).size, 0);
  const bytes = (): number => files.reduce((sum, file) => sum + Math.min(sizeOf(file), limits.checkpointFileBytes), 0);
  if (files.length <= plainDirectoryFiles && bytes() <= plainDirectoryBytes) return;
  const size = `more than ${plainDirectoryFiles} files or ${plainDirectoryBytes / MiB} MiB`;
  throw new AgentError(
    "too_large",
    `The directory is no git repository, and has ${size}. Run git init there, or work in a smaller one.`,
  );
}
