/** A computer's one control socket: its presence, the queries that it answers, and the orders that need no agent. */
import * as z from "zod";
import { PolicyRule } from "./agents.ts";
import { Timestamp } from "./common.ts";
import { Launcher, SandboxState } from "./computers.ts";
import { Report, Workspace } from "./events.ts";
import { FilesPoint } from "./forks.ts";
import { frame, LINK_VERSION, reply } from "./link.ts";
import { Landed, LandFailure, Landing, Tidied } from "./workspaces.ts";

export const controlPath = `/v1/link?version=${LINK_VERSION}`;

/** The rules go along, since what they deny must stay on the computer. */
export const OfRun = z.object({ runId: z.string(), workspace: Workspace, rules: z.array(PolicyRule) });
export type OfRun = z.infer<typeof OfRun>;
const ofRun = OfRun.shape;
const ofStored = { runId: ofRun.runId, rules: ofRun.rules };

export const ComputerQuery = z.discriminatedUnion("type", [
  /** Answered with a `DirectoryListing`. Without a path, it lists the roots. */
  frame("directories", { path: z.string().optional() }),
  /** Answered with a `Diff`. */
  frame("diff", ofRun),
  frame("turn_diff", { ...ofStored, turnId: z.string(), isRunning: z.boolean() }),
  /** Answered with `WorkspaceFacts`. */
  frame("workspace", ofRun),
  /** Answered with `FileMatches` and `ShownFile`, as far as the rules let the agent read. */
  frame("files", { ...ofRun, q: z.string() }),
  frame("file", { ...ofRun, path: z.string(), onlyInDiff: z.boolean() }),
  /** Answered with a `Parcel`. */
  frame("parcel", { ...ofStored, point: FilesPoint }),
  /** Answered with `AgentSessions`, and with an `ImportedSession`. */
  frame("sessions", { launcher: z.string(), workdir: z.string().optional() }),
  frame("session", { launcher: z.string(), id: z.string(), workdir: z.string().optional() }),
  /** Answered with a list of `StoredWorktree`. */
  frame("worktrees", {}),
  /** Answered with the ids of the runs whose worktree has been removed. */
  frame("prune", { runIds: z.array(z.string()), force: z.boolean() }),
  /** Answered with the list of `TrashItem` that the trash has, or had until it was emptied. */
  frame("trash", {}),
  frame("trash_empty", {}),
  /** Answered with `RestoredFromTrash`. */
  frame("trash_restore", { itemId: z.string() }),
]);
export type ComputerQuery = z.infer<typeof ComputerQuery>;

/** What a computer owes a run's workspace. It needs no agent, and is sent on each new socket until it is `done`. */
export const WorkspaceOrder = z.discriminatedUnion("type", [
  /** Comes before each landing, and does nothing. A landing begins only once the computer has shown that it is awake. */
  frame("ready", { runId: z.string() }),
  frame("land", { ...ofRun, landing: Landing }),
  /** With `close` and `erase`, a worktree is removed only if that loses nothing. `erase` also removes the checkpoints. */
  frame("tidy", { runId: z.string(), workspace: Workspace.optional(), how: z.enum(["close", "discard", "erase"]) }),
]);
export type WorkspaceOrder = z.infer<typeof WorkspaceOrder>;

export const OrderOutcome = z.object({
  landed: Landed.optional(),
  tidied: Tidied.optional(),
  error: LandFailure.optional(),
});
export type OrderOutcome = z.infer<typeof OrderOutcome>;

export const ControlHello = frame("hello", {
  version: z.string().max(100),
  platform: z.string().max(100),
  launchers: z.array(Launcher).max(100),
  warnings: z.array(z.string().max(4000)).max(100),
  roots: z.array(z.string().max(4096)).max(100),
  sandbox: SandboxState,
});
export type ControlHello = z.input<typeof ControlHello>;

/** A computer is online from its `hello`. */
export const ControlUp = z.discriminatedUnion("type", [
  ControlHello,
  frame("reply", reply),
  frame("done", { id: z.string(), outcome: OrderOutcome }),
]);
export type ControlUp = z.infer<typeof ControlUp>;

export const ControlDown = z.discriminatedUnion("type", [
  /** Answers `hello`, with every run that needs this computer now. */
  frame("welcome", { targetId: z.string(), name: z.string(), version: z.string(), runIds: z.array(z.string()) }),
  frame("attach", { runId: z.string() }),
  /** The run has no agent and no work. */
  frame("release", { runId: z.string() }),
  frame("query", { id: z.string(), query: ComputerQuery }),
  frame("order", { id: z.string(), order: WorkspaceOrder }),
]);
export type ControlDown = z.infer<typeof ControlDown>;

/** One of an agent's own conversations, as the reports of its turns. */
export const ImportedSession = z.object({
  workdir: z.string(),
  anchor: z.string().optional(),
  reports: z.array(z.intersection(Report, z.object({ at: Timestamp.optional() }))),
});
export type ImportedSession = z.infer<typeof ImportedSession>;
