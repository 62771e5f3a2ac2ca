import * as z from "zod";
import { Id, Label, PageQuery, RemotePath, Slug, Timestamp } from "./common.ts";
import {
  Config,
  ConfigOption,
  ConfigValue,
  ContentBlock,
  Cost,
  PlanEntry,
  PromptBlock,
  SlashCommand,
  ToolCall,
} from "./content.ts";
import { AfterFailure, BackgroundTask, Hold, RunEvent, TurnStopReason } from "./events.ts";
import { FilesChoice, ForkedFrom } from "./forks.ts";
import { limits } from "./limits.ts";
import { Budget, BudgetChange, BudgetKind, QuotaWindow } from "./spending.ts";
import { GitName, LeftOut, Tidied } from "./workspaces.ts";

export const RunStatus = z.enum(["queued", "running", "blocked", "idle", "closed"]);
export type RunStatus = z.infer<typeof RunStatus>;

export const Usage = z.object({
  inputTokens: z.number(),
  outputTokens: z.number(),
  contextUsed: z.number().optional(),
  contextSize: z.number().optional(),
  cost: Cost.optional(),
});
export type Usage = z.infer<typeof Usage>;

export const Run = z
  .object({
    id: z.string(),
    threadId: z.string(),
    agent: z.string(),
    revision: z.int(),
    user: z.string(),
    targetId: z.string(),
    folderId: z.string().nullable(),
    /** Absent for a caller who may not reach the computer. */
    workdir: z.string().nullish(),
    /** The name of the directory that the run was started for, which a worktree's path does not show. */
    project: z.string().optional(),
    branch: z.string().nullable(),
    /** Its worktree is in the trash or gone, or goes there when its computer is next online. */
    discarded: z.literal(true).optional(),
    forkedFrom: ForkedFrom.optional(),
    /** How a fork got its files. One that began with `restore` can undo it. */
    forkedFiles: FilesChoice.optional(),
    /** Absent until the computer has said. */
    inRepository: z.boolean().optional(),
    /** The agent's own terminal has the conversation. A prompt takes it over once the terminal's turn has ended. */
    inTerminal: z.literal(true).optional(),
    title: z.string().nullable(),
    status: RunStatus,
    blockingInteractionId: z.string().nullable(),
    blockedReason: z.enum(["permission", "input"]).nullable(),
    /** How the latest turn ended. `error` is a failed run. A withdrawn prompt does not count. */
    lastStopReason: TurnStopReason.nullable(),
    /** How many prompts are held: after a failure, for a larger budget, or until the quota resets. */
    heldTurns: z.int(),
    background: z.array(BackgroundTask),
    lastSeq: z.int(),
    usage: Usage,
    /** The time that counts against a budget, as of `updatedAt`. Only a run with a budget has it. */
    workedSeconds: z.number().optional(),
    budget: Budget.optional(),
    budgetSpent: BudgetKind.optional(),
    /** What the agent last said of its account's usage limits. */
    quota: z.array(QuotaWindow).optional(),
    waitForQuota: z.boolean().optional(),
    /** Set while the run waits for its quota to reset. */
    resumesAt: Timestamp.optional(),
    automationId: z.string().optional(),
    createdAt: Timestamp,
    updatedAt: Timestamp,
  })
  .meta({ id: "Run" });
export type Run = z.infer<typeof Run>;

export const DiscardedRun = Run.extend({
  tidied: Tidied.optional().describe("What became of its worktree. Absent until its computer has said."),
}).meta({ id: "DiscardedRun" });
export type DiscardedRun = z.infer<typeof DiscardedRun>;

export const TypedPrompt = z.union([z.string().regex(/\S/, "must not be empty"), z.array(PromptBlock).min(1)], {
  error: "must be text, or a list of ACP content blocks",
});

const Prompt = TypedPrompt.transform((prompt): PromptBlock[] =>
  typeof prompt === "string" ? [{ type: "text", text: prompt }] : prompt,
);

const WaitForQuota = z.boolean().describe("When the account's usage limit ends a turn, go on once it has reset.");

/** Where an agent runs: a folder, or a computer and a directory. The computer defaults to the user's primary. */
export const RunLocation = z.strictObject({
  folderId: Id.nullish(),
  targetId: Id.nullish(),
  workdir: RemotePath.nullish(),
});
export type RunLocation = z.infer<typeof RunLocation>;

export const NewRunLocation = RunLocation.extend({
  here: Id.optional().describe("The computer that the caller is on. Where none is named, it comes before the primary."),
});
export type NewRunLocation = z.infer<typeof NewRunLocation>;

export const NewRuntime = NewRunLocation.extend({
  agent: Slug,
  config: Config.refine((it) => JSON.stringify(it).length <= limits.smallRequestBytes, "is too long").optional(),
});
export type NewRuntime = z.infer<typeof NewRuntime>;

export const NewRun = NewRuntime.extend({
  prompt: Prompt.optional(),
  threadId: Id.optional(),
  runtimeId: Id.optional(),
  checkWorkdir: z
    .boolean()
    .optional()
    .describe(
      "Ask an online computer first, so that a directory which it cannot use is a refusal and not a failed run.",
    ),
  budget: Budget.optional().describe("Each part replaces that of the revision's budget."),
  waitForQuota: WaitForQuota.optional(),
  sessionId: z.string().trim().min(1).max(500).optional().describe("One of the agent's own conversations, to take up."),
  worktree: z.boolean().optional().describe("A `base` or a `branch` implies it."),
  base: GitName.optional().describe("The branch or commit that the worktree begins from. It defaults to `HEAD`."),
  branch: GitName.optional().describe("The name of the worktree's new branch. By default it is named after the task."),
}).meta({ id: "NewRun" });
export type NewRun = z.infer<typeof NewRun>;

export const NewFork = RunLocation.extend({
  turnId: Id.optional().describe("It defaults to the last turn that has ended. `before_restore` undoes a restore."),
  before: z.boolean().optional().describe("Begin from the start of that turn, to try it again, and not from its end."),
  agent: Slug.optional(),
  files: FilesChoice.optional().describe("It defaults to `worktree` in a repository, and else to `keep`."),
  branch: GitName.optional(),
  budget: Budget.optional().describe("In place of the run's own, which the fork otherwise keeps."),
  prompt: Prompt.optional(),
  repeatPrompt: z.boolean().optional().describe("With `before`: send that turn's own prompt again."),
}).meta({ id: "NewFork" });
export type NewFork = z.infer<typeof NewFork>;

export const PrewarmedRuntime = z.object({
  id: z.string(),
  configOptions: z.array(ConfigOption),
  availableCommands: z.array(SlashCommand),
  modeLocked: z.boolean(),
  expiresAt: Timestamp,
});
export type PrewarmedRuntime = z.infer<typeof PrewarmedRuntime>;

const RunSort = z.enum(["created", "activity"]);

export const RunQuery = PageQuery.extend({
  status: RunStatus.optional(),
  agent: Slug.optional(),
  targetId: Id.optional(),
  threadId: Id.optional(),
  automationId: Id.optional(),
  q: z.string().trim().max(200).optional().describe("A part of the title, or the start of the id."),
  sort: RunSort.optional().describe("Newest first by `createdAt` (the default), or with `activity` by `updatedAt`."),
});
export type RunQuery = z.infer<typeof RunQuery>;

export const RunChange = z
  .strictObject({ title: Label, budget: BudgetChange, waitForQuota: WaitForQuota })
  .partial()
  .refine((change) => Object.keys(change).length > 0, "Give a title, a budget or waitForQuota.");
export type RunChange = z.infer<typeof RunChange>;
export const NewTurn = z.strictObject({
  prompt: Prompt,
  steer: z.boolean().optional(),
  afterFailure: AfterFailure.optional().describe("What it does if the turn before it fails. It defaults to `hold`."),
});

export const CreatedTurn = z.object({ id: z.string() });

export const CancelRequest = z
  .strictObject({ turnId: Id.optional(), taskId: z.string().optional().describe("A background task.") })
  .refine(({ turnId, taskId }) => !(turnId && taskId), "Name a turn or a background task, not both.");
export const ConfigChange = z.strictObject({ value: ConfigValue });

export const Runtime = z
  .object({
    attempt: z.int(),
    /** Whether that attempt's agent is running. The next prompt starts it again. */
    live: z.boolean(),
    workdir: z.string().nullable(),
    configOptions: z.array(ConfigOption),
    availableCommands: z.array(SlashCommand),
    /** The agent has approval rules, so its mode cannot be changed. */
    modeLocked: z.boolean(),
    plan: z.array(PlanEntry),
    /** The turns that have not ended, oldest first. */
    turns: z.array(z.object({ id: z.string(), started: z.boolean(), hold: Hold.optional() })),
  })
  .meta({ id: "Runtime" });
export type Runtime = z.infer<typeof Runtime>;

const Seq = z.coerce.number().int().nonnegative();

export const EventQuery = z.object({
  after: Seq.optional(),
  cursor: Seq.optional().describe("The same as `after`."),
  limit: z.coerce.number().int().min(1).max(10_000).default(1000),
});

export const MessageQuery = PageQuery.extend({ cursor: Seq.default(0) });

export const ExportQuery = z.object({ format: z.enum(["jsonl", "markdown"]).default("jsonl") });

/** A page of events. A WebSocket sends `{items}` alone. */
export const EventPage = z.object({ items: z.array(RunEvent), next: z.string().nullable() });
export type EventPage = z.infer<typeof EventPage>;

/** What a reader sends on its WebSocket: it has dealt with every event up to this `seq`. */
export const EventAck = z.object({ after: z.int().nonnegative() });

const messageFields = { id: z.string(), seq: z.int(), at: Timestamp, turnId: z.string().optional() };

/** A whole message or tool call. `seq` is that of its first event, and `text` joins its text blocks. */
export const Message = z
  .discriminatedUnion("role", [
    z.object({
      ...messageFields,
      role: z.enum(["user", "agent", "thought"]),
      content: z.array(ContentBlock),
      text: z.string(),
      /** Set on a prompt that the agent has not got. */
      status: z.enum(["queued", "held", "withdrawn"]).optional(),
      /** The waiting prompts are too large for one page, so this has only its first words. */
      abridged: z.literal(true).optional(),
    }),
    z.object({
      ...messageFields,
      role: z.literal("tool"),
      toolCall: ToolCall,
      /** The call's output is very long. It began earlier in the list, and this is what it did since. */
      continued: z.literal(true).optional(),
    }),
  ])
  .meta({ id: "Message" });
export type Message = z.infer<typeof Message>;

export const DiffFile = z.object({
  path: z.string(),
  status: z.enum(["added", "modified", "deleted", "renamed"]),
  oldPath: z.string().optional(),
  binary: z.boolean().optional(),
  /** The patch was left out, and `incomplete` says why. */
  omitted: z.boolean().optional(),
  patch: z.string(),
  /** The patch's exact bytes, where they are not UTF-8 and `patch` can only approximate them. */
  patchBase64: z.string().optional(),
});
export type DiffFile = z.infer<typeof DiffFile>;

export const DiffQuery = z.object({ turnId: Id.optional().describe("Only what this turn changed.") });

export const Diff = z.object({
  files: z.array(DiffFile),
  /** A sentence for each thing that `files` does not show. */
  incomplete: z.array(z.string()).default([]),
  leftOut: z.array(LeftOut).optional().describe("Changes that stay on the computer, and that no landing commits."),
  version: z.string().optional().describe("Of the whole run's diff. Give it to a landing, so that what lands is this."),
});
export type Diff = z.infer<typeof Diff>;

export const RunDiff = Diff.extend({
  takenAt: Timestamp,
  /** The computer is away or could not take a new one, so this is the last diff that was taken. */
  stale: z.boolean(),
  /** The run is closed, and this is its diff as of then. */
  frozen: z.boolean().optional(),
}).meta({ id: "RunDiff" });
export type RunDiff = z.infer<typeof RunDiff>;
