/** A computer's trash, which has a copy of each file that Runhold replaced or removed there. */
import * as z from "zod";
import { Timestamp } from "./common.ts";

export const TrashReason = z.enum(["restore", "merge", "close", "discard", "trash_restore"]);
export type TrashReason = z.infer<typeof TrashReason>;

export const TrashItem = z
  .object({
    id: z.string(),
    runId: z.string(),
    reason: TrashReason,
    directory: z.string().describe("Where the files were, and where restoring puts them."),
    path: z.string().describe("The folder on the computer that has the copies, as plain files."),
    files: z.array(z.string()).describe("The first 100, relative to `directory`."),
    fileCount: z.int(),
    commitCount: z.int().describe("Of a removed worktree: the commits that were on no other branch."),
    bytes: z.number(),
    expiresAt: Timestamp,
  })
  .meta({ id: "TrashItem" });
export type TrashItem = z.infer<typeof TrashItem>;

export const RestoredFromTrash = z
  .object({
    item: TrashItem,
    worktree: z
      .object({ branch: z.string().optional(), runIds: z.array(z.string()) })
      .optional()
      .describe("Set if a worktree was made again, with the runs that it belongs to."),
    replaced: z.string().optional().describe("The id of a new item, which has the files that were in the way."),
  })
  .meta({ id: "RestoredFromTrash" });
export type RestoredFromTrash = z.infer<typeof RestoredFromTrash>;
