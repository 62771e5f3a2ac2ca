import * as z from "zod";
import { PolicyRule } from "../../wire/agents.ts";
import { Landed } from "../../wire/workspaces.ts";

export const RECORD_FILE = "workspace.json";

/** The part of a checkout that a run's checkpoints are of. */
export const Subject = z.object({
  /** The part whose content may be stored, as a prefix. Of the rest, only that it changed is noted. */
  scope: z.string(),
  /** Runhold's own folders inside the checkout, relative to its top. */
  excluded: z.array(z.string()),
});
export type Subject = z.infer<typeof Subject>;

export const WorkspaceRecord = z.object({
  workdir: z.string().optional(),
  checkoutId: z.string().optional(),
  /** The way from the checkout's top to `workdir`. It is empty, or ends with a slash. */
  prefix: z.string().optional(),
  subject: Subject.optional(),
  /** Why the run has no checkpoints, where it has no `subject`. */
  withoutCheckpoints: z.string().optional(),
  /** Set for a run that began before it had this record, as those of the first release did. */
  began: z.object({ baseline: z.string().optional() }).optional(),
  rules: z.array(PolicyRule).optional(),
  /** The rules of each run that this one is a fork of. What they kept on the computer stays there. */
  inheritedRules: z.array(z.array(PolicyRule)).optional(),
  /** The landing under way, and where the branch that it is to move was before. */
  landing: z.object({ id: z.string(), before: z.string().optional() }).optional(),
  lastLanding: z.object({ id: z.string(), landed: Landed }).optional(),
  closedAt: z.number().optional(),
});
export type WorkspaceRecord = z.infer<typeof WorkspaceRecord>;
