/** A computer's one control socket: its presence, the calls that it answers, and the orders that need no agent. */
import * as z from "zod";
import { Launcher, SandboxState } from "./computers.ts";
import { OfRun } from "./daemon-api.ts";
import { Workspace } from "./events.ts";
import { frame, LINK_VERSION } from "./link.ts";
import { Call, Reply } from "./peer.ts";
import { Landed, LandFailure, Landing, Tidied } from "./workspaces.ts";

export const controlPath = `/v1/link?version=${LINK_VERSION}`;

/** What a computer owes a run's workspace. It needs no agent, and is sent on each new socket until it is `done`. */
export const WorkspaceOrder = z.discriminatedUnion("type", [
  /** Comes before each landing, and does nothing. A landing begins only once the computer has shown that it is awake. */
  frame("ready", { runId: z.string() }),
  frame("land", { ...OfRun.shape, landing: Landing }),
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
  Reply,
  frame("done", { id: z.string(), outcome: OrderOutcome }),
]);
export type ControlUp = z.infer<typeof ControlUp>;

export const ControlDown = z.discriminatedUnion("type", [
  /** Answers `hello`, with every run that needs this computer now. */
  frame("welcome", { targetId: z.string(), name: z.string(), version: z.string(), runIds: z.array(z.string()) }),
  frame("attach", { runId: z.string() }),
  /** The run has no agent and no work. */
  frame("release", { runId: z.string() }),
  Call,
  frame("order", { id: z.string(), order: WorkspaceOrder }),
]);
export type ControlDown = z.infer<typeof ControlDown>;
