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
  })
  .meta({ id: "LandRequest" });
export type LandRequest = z.infer<typeof LandRequest>;

/** A landing as the log and the computer have it. */
export const Landing = z.object({
  id: z.string(),
  action: LandAction,
  message: z.string(),
  into: z.string().optional(),
});
export type Landing = z.infer<typeof Landing>;

export const Landed = z
  .object({
    commit: z.string(),
    branch: z.string().describe("The branch that was committed to, merged into or pushed."),
    url: z.string().optional().describe("Of the pull request."),
    unchanged: z
      .literal(true)
      .optional()
      .describe("There was nothing to commit or merge, so the branch has not moved."),
  })
  .meta({ id: "Landed" });
export type Landed = z.infer<typeof Landed>;

/** `files` are those in conflict. */
export const LandFailure = z.object({ code: z.string(), message: z.string(), files: z.array(z.string()).optional() });
export type LandFailure = z.infer<typeof LandFailure>;

/** What exists only in a worktree. The lists have their first 100 entries. */
export const Unsaved = z.object({
  files: z.array(z.string()).describe("Changed or new, and not committed."),
  fileCount: z.int(),
  commits: z.array(z.string()).describe("The subjects of commits that no other branch or remote has."),
  commitCount: z.int(),
  ignored: z.array(z.string()).describe("Ignored files and folders."),
});
export type Unsaved = z.infer<typeof Unsaved>;

export const WorkspaceFacts = z.object({
  repository: z.boolean(),
  worktree: z.boolean(),
  branch: z.string().optional(),
  base: z.string().optional().describe("The branch that a merge goes into by default."),
  remote: z.string().optional().describe("Where a push goes."),
  unsaved: Unsaved.optional().describe("What discarding the worktree would lose."),
});
export type WorkspaceFacts = z.infer<typeof WorkspaceFacts>;

export const WorkspaceState = WorkspaceFacts.extend({
  message: z.string().describe("The proposed commit message."),
}).meta({ id: "WorkspaceState" });
export type WorkspaceState = z.infer<typeof WorkspaceState>;

export const Tidied = z.object({
  removed: z.boolean(),
  /** A sentence that says why the worktree was kept. */
  reason: z.string().optional(),
});
export type Tidied = z.infer<typeof Tidied>;

export const StoredWorktree = z.object({
  runId: z.string(),
  path: z.string(),
  branch: z.string().optional(),
  bytes: z.number(),
  keptBecause: z.string().optional().describe("Why removing it would lose work."),
});
export type StoredWorktree = z.infer<typeof StoredWorktree>;

export const Worktree = StoredWorktree.extend({
  title: z.string().nullable(),
  run: z.enum(["open", "closed", "deleted"]),
}).meta({ id: "Worktree" });
export type Worktree = z.infer<typeof Worktree>;

export const PruneRequest = z.strictObject({
  force: z.boolean().optional().describe("Also remove those that hold work which exists nowhere else."),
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
