import * as z from "zod";

/** Why a checkpoint knows only whether something has changed, and not what it holds. */
export const LeftOutReason = z.enum(["large", "store_full", "unreadable", "repository", "unwatched", "outside"]);
export type LeftOutReason = z.infer<typeof LeftOutReason>;

export const Checkpoint = z.object({
  /** The directory as a git tree. Ignored files are not in it. */
  files: z.string(),
  /** The commit that was checked out. */
  head: z.string().optional(),
  branch: z.string().optional(),
  /** By path. The fingerprint changes when the content does. */
  leftOut: z.array(z.object({ path: z.string(), reason: LeftOutReason, fingerprint: z.string() })).default([]),
  /** A sentence, if it had to be taken in a way that may mislead. */
  caveat: z.string().optional(),
});
export type Checkpoint = z.infer<typeof Checkpoint>;
export type LeftOut = Checkpoint["leftOut"][number];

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
