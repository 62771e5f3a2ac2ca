/** A run's files, and what becomes of them: landing, discarding and clearing up. */
import * as z from "zod";

/** Git has the last word on a name. This keeps out what it could take for an option. */
export const GitName = z
  .string()
  .trim()
  .min(1)
  .max(200)
  .regex(/^[^-\s\p{Cc}][^\s\p{Cc}]*$/u, "must have no spaces, and not begin with a dash");

/** The id of the set-up command's tool call, and of its background task. */
export const SETUP_ID = "runhold-setup";

export const LandAction = z.enum(["commit", "merge", "push", "pull-request"]);
export type LandAction = z.infer<typeof LandAction>;

export const LandRequest = z
  .strictObject({
    action: LandAction,
    message: z
      .string()
      .trim()
      .min(1)
      .max(20_000)
      .regex(/^[^\0]*$/, "must not have a NUL character")
      .optional()
      .describe("For the commit and the pull request. It defaults to the run's title."),
    into: GitName.optional().describe(
      "The branch to merge into, or to open the pull request against. It defaults to the one that the worktree began from. With `push`, a branch that the run has been merged into, to push in place of the run's own.",
    ),
    version: z
      .string()
      .max(200)
      .optional()
      .describe(
        "Of the diff that was reviewed. If the run's files are no longer those, it is refused with `changes_moved`.",
      ),
    trustHooks: z
      .boolean()
      .optional()
      .describe("Run the repository's hooks even if they changed while the agent worked."),
  })
  .meta({ id: "LandRequest" });
export type LandRequest = z.infer<typeof LandRequest>;

/** A landing as the log and the computer have it. */
export const Landing = z.object({
  id: z.string(),
  action: LandAction,
  message: z.string(),
  /** A person wrote the message, so it must end up in a commit. */
  hasOwnMessage: z.boolean().optional(),
  into: z.string().optional(),
  version: z.string().optional(),
  trustHooks: z.boolean().optional(),
});
export type Landing = z.infer<typeof Landing>;

export const LeftOutReason = z.enum([
  "denied",
  "ignored",
  "provided",
  "untracked",
  "overlooked",
  "not_by_run",
  "repository",
  "outside",
]);
export type LeftOutReason = z.infer<typeof LeftOutReason>;

/** A file, or a folder with a slash, whose content stays on the computer. A list has 100, and then says how many more. */
export const LeftOut = z.object({ path: z.string(), reason: LeftOutReason }).meta({ id: "LeftOut" });
export type LeftOut = z.infer<typeof LeftOut>;

export const Landed = z
  .object({
    commit: z.string(),
    branch: z.string().describe("The branch that was committed to, merged into or pushed."),
    url: z.string().optional().describe("Of the pull request."),
    unchanged: z
      .literal(true)
      .optional()
      .describe("There was nothing to commit or merge, so the branch has not moved."),
    leftOut: z.array(LeftOut).optional().describe("The changes that were not committed."),
    warnings: z.array(z.string()).optional().describe("What went wrong afterwards, such as a hook that failed."),
  })
  .meta({ id: "Landed" });
export type Landed = z.infer<typeof Landed>;

/** `files` are those in conflict, or the hooks that have changed. */
export const LandFailure = z.object({ code: z.string(), message: z.string(), files: z.array(z.string()).optional() });
export type LandFailure = z.infer<typeof LandFailure>;

/** What exists only in a worktree. The lists have their first 100 entries. */
export const Unsaved = z.object({
  files: z.array(z.string()).describe("Changed or new, and not committed."),
  fileCount: z.int(),
  commits: z.array(z.string()).describe("The subjects of commits that no other branch or remote has."),
  commitCount: z.int(),
  ignored: z.array(z.string()).describe("Ignored files and folders, and files that git keeps only a part of."),
  removedBranch: z.string().optional().describe("The branch that goes with the worktree."),
  keptBranch: z.string().optional().describe("A branch that the agent has switched to, which stays."),
});
export type Unsaved = z.infer<typeof Unsaved>;

export const WorkspaceFacts = z.object({
  repository: z.boolean(),
  worktree: z.boolean(),
  branch: z.string().optional(),
  base: z.string().optional().describe("The branch that a merge goes into by default."),
  remote: z.string().optional().describe("Where a push goes."),
  unsaved: Unsaved.optional().describe("What discarding the worktree would put in the trash."),
  sharedWith: z.string().optional().describe("Another open run that works in the worktree, which therefore stays."),
});
export type WorkspaceFacts = z.infer<typeof WorkspaceFacts>;

export const WorkspaceState = WorkspaceFacts.extend({
  message: z.string().describe("The proposed commit message."),
}).meta({ id: "WorkspaceState" });
export type WorkspaceState = z.infer<typeof WorkspaceState>;

export const Tidied = z.object({
  removed: z.boolean(),
  reason: z.string().optional().describe("A sentence that says why the worktree was kept."),
  sharedWith: z.string().optional().describe("The open run for which it was kept."),
  removedBranch: z.string().optional(),
  keptBranches: z.array(z.string()).optional(),
  trashId: z.string().optional().describe("The item in the computer's trash that has what existed only there."),
});
export type Tidied = z.infer<typeof Tidied>;

export const StoredWorktree = z.object({
  runId: z.string(),
  path: z.string(),
  branch: z.string().optional(),
  bytes: z.number(),
  keptBecause: z.string().optional().describe("Why closing its run keeps it."),
});
export type StoredWorktree = z.infer<typeof StoredWorktree>;

export const Worktree = StoredWorktree.extend({
  title: z.string().nullable(),
  run: z.enum(["open", "closed", "deleted"]),
}).meta({ id: "Worktree" });
export type Worktree = z.infer<typeof Worktree>;

export const PruneRequest = z.strictObject({
  force: z.boolean().optional().describe("Also remove those that hold work, which goes to the trash."),
});
export const Pruned = z.object({ removed: z.array(Worktree), kept: z.array(Worktree) });

export const FileSearch = z.object({ q: z.string().trim().max(500).default("").describe("A part of the path.") });
export const FileMatches = z.object({
  items: z.array(z.object({ path: z.string() })),
  more: z.boolean().describe("There may be other matches. Give more of the path."),
});
export type FileMatches = z.infer<typeof FileMatches>;

export const FileQuery = z.object({ path: z.string().min(1).max(4096).describe("Relative to the run's directory.") });
export const FileContent = z
  .object({
    path: z.string(),
    bytes: z.number(),
    text: z.string().optional().describe("Absent for a binary file."),
    truncated: z.boolean(),
  })
  .meta({ id: "FileContent" });
export type FileContent = z.infer<typeof FileContent>;

/** The computer's answer. A file of the run's diff has been shown already, so reading it is not logged. */
export const ShownFile = z.object({ content: FileContent, isInDiff: z.boolean() });
export type ShownFile = z.infer<typeof ShownFile>;
