/** Every request that a daemon answers or makes. A new one is a row here, and the compiler then asks for its handler. */
import * as z from "zod";
import { PolicyRule } from "./agents.ts";
import { Timestamp } from "./common.ts";
import { DirectoryListing } from "./computers.ts";
import { Report, Workspace } from "./events.ts";
import { AgentSessions, Briefing, FilesPoint, Parcel } from "./forks.ts";
import type { Caller, Methods } from "./peer.ts";
import { Diff } from "./runs.ts";
import { RestoredFromTrash, TrashItem } from "./trash.ts";
import { FileMatches, ShownFile, StoredWorktree, WorkspaceFacts } from "./workspaces.ts";

/** The rules go along, since what they deny must stay on the computer. */
export const OfRun = z.object({ runId: z.string(), workspace: Workspace, rules: z.array(PolicyRule) });
export type OfRun = z.infer<typeof OfRun>;

/** For what is stored, whether or not the run's directory is still there. */
const OfStoredRun = OfRun.omit({ workspace: true });
const OfLauncher = z.object({ launcher: z.string(), workdir: z.string().optional() });
const Nothing = z.object({});

/** One of an agent's own conversations, as the reports of its turns. */
const ImportedSession = z.object({
  workdir: z.string(),
  anchor: z.string().optional(),
  reports: z.array(z.intersection(Report, z.object({ at: Timestamp.optional() }))),
});
export type ImportedSession = z.infer<typeof ImportedSession>;

/** What the service asks of a daemon, on its control socket. */
export const daemonMethods = {
  /** Without a path, it lists the roots. */
  directories: { params: z.object({ path: z.string().optional() }), result: DirectoryListing },
  diff: { params: OfRun, result: Diff },
  turn_diff: { params: OfStoredRun.extend({ turnId: z.string(), isRunning: z.boolean() }), result: Diff },
  workspace: { params: OfRun, result: WorkspaceFacts },
  files: { params: OfRun.extend({ q: z.string() }), result: FileMatches },
  file: { params: OfRun.extend({ path: z.string(), onlyInDiff: z.boolean() }), result: ShownFile },
  parcel: { params: OfStoredRun.extend({ point: FilesPoint }), result: Parcel },
  sessions: { params: OfLauncher, result: AgentSessions },
  session: { params: OfLauncher.extend({ id: z.string() }), result: ImportedSession },
  worktrees: { params: Nothing, result: z.array(StoredWorktree) },
  /** It gives the ids of the runs whose worktree has been removed. */
  prune: { params: z.object({ runIds: z.array(z.string()), force: z.boolean() }), result: z.array(z.string()) },
  trash: { params: Nothing, result: z.array(TrashItem) },
  trash_empty: { params: Nothing, result: z.array(TrashItem) },
  trash_restore: { params: z.object({ itemId: z.string() }), result: RestoredFromTrash },
} satisfies Methods;
export type DaemonMethods = typeof daemonMethods;

const TerminalCommand = z.object({ program: z.string(), args: z.array(z.string()), cwd: z.string() });
export type TerminalCommand = z.infer<typeof TerminalCommand>;

/** What a command asks of the daemon on its own computer. Each call has a connection of its own. */
export const localMethods = {
  /** `targetId` is absent until the daemon has been online. */
  status: { params: Nothing, result: z.object({ version: z.string(), targetId: z.string().optional() }) },
  /** The program on the disk has been upgraded. */
  restart: { params: Nothing, result: Nothing },
  /** The roots or the sandbox have been changed in `computer.json`. */
  reload: { params: Nothing, result: z.object({ restarts: z.boolean() }) },
  /** Its reply comes once the run's agent is ready. The agent may run for as long as the daemon keeps its end open. */
  terminal: {
    params: z.object({ runId: z.string() }),
    result: TerminalCommand,
  },
} satisfies Methods;
export type LocalMethods = typeof localMethods;

/** What a daemon asks of a run, on that run's link. */
export const runMethods = {
  briefing: { params: Nothing, result: Briefing, isRepeatable: true },
  /** The files that a fork from another computer is to unpack. */
  parcel: { params: Nothing, result: Parcel, isRepeatable: true },
} satisfies Methods;

/** An agent's request, which the run passes on to the editor that sent the running turn's prompt. */
export const ClientCall = z.object({
  id: z.string(),
  method: z.enum([
    "fs/read_text_file",
    "fs/write_text_file",
    "terminal/create",
    "terminal/output",
    "terminal/wait_for_exit",
    "terminal/kill",
    "terminal/release",
  ]),
  params: z.record(z.string(), z.unknown()),
});
export type ClientCall = z.infer<typeof ClientCall>;

const ofEditor = { params: ClientCall.shape.params, result: z.unknown() };
const editorMethods = Object.fromEntries(ClientCall.shape.method.options.map((name) => [name, ofEditor]));

export const linkMethods = { ...runMethods, ...(editorMethods as Record<ClientCall["method"], typeof ofEditor>) };
export type CallRun = Caller<typeof linkMethods>;
