import * as z from "zod";

/** Something of which a checkpoint knows only whether it has changed, and not what it holds. */
export const Unstored = z.object({
  path: z.string(),
  reason: z.enum(["large", "store_full", "unreadable", "repository", "unwatched", "outside"]),
  /** It changes when the content does. */
  fingerprint: z.string(),
});
export type Unstored = z.infer<typeof Unstored>;

export const Checkpoint = z.object({
  /** The directory as a git tree. Ignored files are not in it. */
  files: z.string(),
  /** The commit that was checked out. */
  head: z.string().optional(),
  branch: z.string().optional(),
  unstored: z.array(Unstored).default([]),
  /** The permissions of files that not everybody may read, which a tree cannot hold. */
  modes: z.array(z.tuple([z.string(), z.int()])).optional(),
  /** A sentence, if it had to be taken in a way that may mislead. */
  caveat: z.string().optional(),
});
export type Checkpoint = z.infer<typeof Checkpoint>;

/** Which turns a checkpoint stands between. A turn and the prompts that steered it end together. */
export const Boundary = z.object({
  opens: z.string().optional(),
  closes: z.array(z.string()).optional(),
  /** For the first checkpoint of a fork or an import: the last turn that it has inherited. */
  follows: z.string().optional(),
  /** It was taken before the run began, and is no part of the run's own diff. */
  inherited: z.boolean().optional(),
});
export type Boundary = z.infer<typeof Boundary>;

export const isRepository = ({ reason }: Unstored): boolean => reason === "repository" || reason === "unwatched";

/** What may differ between two checkpoints, although their trees do not show it. */
export function changedAmong(before: Unstored[], after: Unstored[]): Unstored[] {
  const keyOf = ({ path, fingerprint }: Unstored): string => `${fingerprint} ${path}`;
  const [earlier, later] = [new Set(before.map(keyOf)), new Set(after.map(keyOf))];
  return [...before, ...after].filter(
    (it) => it.reason === "unwatched" || !earlier.has(keyOf(it)) || !later.has(keyOf(it)),
  );
}
