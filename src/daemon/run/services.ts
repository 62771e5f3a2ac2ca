/** What the run loop needs of the computer. With these the loop itself uses no process, file or timer. */
import type { Rulebook } from "../../domain/policy/rulebook.ts";
import type { PolicyRule } from "../../wire/agents.ts";
import type { PromptBlock } from "../../wire/content.ts";
import type { CallRun } from "../../wire/daemon-api.ts";
import type { Failure, Report, Workspace } from "../../wire/events.ts";
import type { Parcel } from "../../wire/forks.ts";
import type { Launch } from "../../wire/link.ts";
import type { AgentSession, DriverHost } from "../drivers/driver.ts";
import type { Journal } from "../link/journal.ts";
import type { Spool } from "../link/spool.ts";
import type { Recorder } from "../record/recorder.ts";
import type { Clock } from "../shared/clock.ts";
import type { Permissions } from "./permissions.ts";
import type { Slots } from "./slots.ts";

export interface Tuning {
  /** An agent with nothing to do is stopped after this long. The next prompt resumes it. */
  idleMs: number;
  /** An agent that has only background tasks is stopped after this long, and they with it. */
  backgroundMs: number;
  /** Such an agent keeps its slot for this long before a waiting run may evict it. */
  backgroundSlotMs: number;
  /** How long an agent has to end a cancelled turn or background task before it is stopped. */
  cancelGraceMs: number;
  /** How long an agent has to start, or to change an option. */
  answerWithinMs: number;
  /** The most that one run keeps on disk while the service is away. */
  spoolBytes: number;
  /** How long watched text waits to be sent. */
  textDelayMs: number;
}

export interface AgentExit {
  exitCode?: number;
  signal?: string;
  stderr?: string;
}

/** The command with which a repository makes a new worktree ready for work. */
export interface SetupCommand {
  command: string;
  directory: string;
  isApproved(): boolean;
  approve(): Promise<void>;
  /** Resolves once a person approves the same command for another worktree. */
  whenApproved(signal: AbortSignal): Promise<void>;
  /** Notes what `run` makes in the worktree as not being the agent's work. */
  during<T>(run: () => Promise<T>): Promise<T>;
  /** Notes that this worktree is not to be set up again. */
  finish(): Promise<void>;
}

/** Which turns a checkpoint stands between. */
export interface TurnBoundary {
  opens?: string;
  closes?: string[];
}

/** A run's directory, as an attempt uses it. */
export interface OpenWorkspace {
  description: Workspace;
  /** What a person should know of how it was made. */
  news: Report[];
  /** It never rejects. A failure is among the reports that it gives. */
  checkpoint(boundary: TurnBoundary): Promise<Report[]>;
  /** Saves a prompt's files, and gives the prompt that tells the agent where they are. */
  withFiles(prompt: PromptBlock[], fromEditor?: boolean): Promise<PromptBlock[]>;
  /** Saves a text where the agent can read it, outside the repository, and gives the path. */
  saveNote(name: string, text: string): Promise<string>;
  pendingSetup(): Promise<SetupCommand | undefined>;
  /** A turn or a sub-agent is under way. Runhold changes no file there until the next checkpoint after that. */
  setWorking(isWorking: boolean): void;
  /** The agent's own terminal may begin a turn at any moment, so it holds the directory until `close`. */
  holdForTerminal(): Promise<void>;
  /** The agent's edit tool has written these files, which may be outside the directory. */
  noteEdits(paths: string[]): void;
  close(): Promise<void>;
}

/** What an attempt gives to the code that runs its agent's process, files and terminals. */
export interface AgentContext {
  runId: string;
  launch: Launch;
  workdir: string;
  permissions: Permissions;
  recorder: Recorder;
  callRun: CallRun;
  /** Resolves once the spool has room for more output. */
  room(): Promise<void>;
  /** The agent's process has ended. */
  onExit(): void;
}

/** An agent's driver and every process that belongs to it. */
export interface SupervisedAgent {
  /** Does what comes before the start and may wait for a person, so that no deadline applies. */
  prepare?(): Promise<void>;
  start(host: Omit<DriverHost, "spawn" | "withHelper" | "serve">): Promise<AgentSession>;
  /** Runs a command line where the agent's own would run. It resolves with how it failed, as the end of a sentence. */
  runCommand(
    command: string,
    cwd: string,
    signal: AbortSignal,
    show: (text: string) => void,
  ): Promise<string | undefined>;
  /** Whether the directory in which it started has been removed or replaced. */
  hasLostDirectory?(): boolean;
  /** Names the processes that the agent has left running outside its tasks, which `stop` is about to end. */
  detachedProcesses?(): Promise<string[]>;
  /** Resolves once nothing of the agent is left. */
  stop(): Promise<AgentExit>;
  /** Takes out what must not leave the computer. */
  redact(text: string): string;
  /** Words a failure for a person who is not at the computer. */
  explain(error: unknown): Failure;
}

export interface DaemonServices {
  name: string;
  clock: Clock;
  tuning: Tuning;
  slots: Slots;
  newId(): string;
  log(line: string): void;
  /** Shows a warning on the computer's card and in its log, until the same `subject` is given undefined. */
  warn(subject: string, warning: string | undefined): void;
  createSpool(runId: string, attempt: number): Spool;
  /** The spool that an earlier daemon, or an earlier link, left for a run. */
  findSpool(runId: string): Spool | undefined;
  openJournal(runId: string): Journal;
  rulebookAt(workdir: string, rules: PolicyRule[]): Rulebook;
  /** This and `prepareAgent` reject with a `ComputerError` whose message may be stored in the run's log. */
  openWorkspace(runId: string, launch: Launch, fetchParcel: () => Promise<Parcel>): Promise<OpenWorkspace>;
  prepareAgent(context: AgentContext): Promise<SupervisedAgent>;
}
