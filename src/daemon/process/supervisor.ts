import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { renameSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { readJsonFile } from "../../client/read-json-file.ts";
import type { ProgramCommand } from "../drivers/driver.ts";
import { describeFailure } from "../shared/failures.ts";
import { findMarked, MARK_VARIABLE } from "./mark.ts";
import { type ProcessInfo, readProcessTable } from "./table.ts";
import { ProcessTree } from "./tree.ts";

const TERMINATE_GRACE_MS = 1500;
const KILL_PATIENCE_MS = 2000;
const END_POLL_MS = 25;
const BUSY_SURVEY_MS = 50;
const QUIET_SURVEY_MS = 2000;
/** The pause between scans of the process table is this many times the length of a scan: about 2% of a core. */
const SURVEY_SPACING = 50;

/** Each process's pid and birth. */
const Ledger = z.array(z.tuple([z.int().min(2), z.string()]));

export interface Supervised {
  child: ChildProcessWithoutNullStreams;
  exited: Promise<{ exitCode: number | null; signal: NodeJS.Signals | null }>;
  /** Ends the process and all that it started: by SIGTERM, and then by SIGKILL. */
  end(): Promise<void>;
  /** What it has started and left to run alone, as with `nohup`. */
  detached(): Promise<ProcessInfo[]>;
}

/** Starts processes and keeps a ledger of their descendants on disk, so that none outlives its run or a crash. */
export class Supervisor {
  readonly #ledgerPath: string;
  /** The same for every tree of this ledger, so that a later daemon knows them. */
  readonly #markPrefix: string;
  readonly #log: (line: string) => void;
  readonly #trees = new Set<ProcessTree>();
  #saved = "";
  #latest = Promise.resolve();
  #upcoming?: Promise<void>;
  #surveyMs = 0;
  #timer?: NodeJS.Timeout;
  #expectsChange = false;

  constructor(ledgerPath: string, log: (line: string) => void) {
    this.#ledgerPath = ledgerPath;
    this.#markPrefix = `${createHash("sha256").update(ledgerPath).digest("hex").slice(0, 16)}-`;
    this.#log = log;
  }

  /** Ends what a daemon that was killed left running. */
  async reapOrphans(): Promise<void> {
    const members = await readJsonFile(this.#ledgerPath, Ledger).catch((error) => this.#log(describeFailure(error)));
    if (!members?.length) return;
    const tree = new ProcessTree(members);
    this.#trees.add(tree);
    await this.#end(tree, this.#markPrefix);
  }

  async spawn({ program, args, env }: ProgramCommand, cwd: string): Promise<Supervised> {
    const mark = `${this.#markPrefix}${randomUUID()}`;
    // In a session of its own, a process has no terminal to seize and does not get the daemon's Ctrl-C.
    const child = spawn(program, args, { cwd, env: { ...env, [MARK_VARIABLE]: mark }, detached: true });
    const tree = new ProcessTree([], child.pid);
    const exited: Supervised["exited"] = new Promise((resolve) => {
      child.once("exit", (exitCode, signal) => resolve({ exitCode, signal }));
    });
    child.stdin.on("error", () => {});
    // Node drains the output of a process that exits before anybody reads it, unless there is a listener.
    for (const stream of [child.stdout, child.stderr]) stream.once("readable", () => {});
    await once(child, "spawn");
    this.#trees.add(tree);
    void this.survey();
    void exited.then(async () => {
      await this.survey();
      tree.leader = undefined;
    });
    let ending: Promise<void> | undefined;
    return { child, exited, end: () => (ending ??= this.#end(tree, mark)), detached: () => this.#detached(tree, mark) };
  }

  async #detached(tree: ProcessTree, mark: string): Promise<ProcessInfo[]> {
    await this.#addStrays(tree, mark);
    await this.survey();
    return tree.detached(await readProcessTable());
  }

  /** A process that is at work may be starting others, so the next survey comes soon. */
  expectChange(): void {
    if (!this.#expectsChange) this.#plan(true);
  }

  /** Brings every tree up to date. Calls made before a survey begins share it. */
  survey(): Promise<void> {
    this.#upcoming ??= this.#latest.then(async () => {
      await sleep(0);
      this.#upcoming = undefined;
      await this.#survey().catch((error) => this.#log(`Cannot keep track of processes: ${describeFailure(error)}`));
      this.#plan(false);
    });
    this.#latest = this.#upcoming;
    return this.#upcoming;
  }

  async #survey(): Promise<void> {
    const began = performance.now();
    const trees = [...this.#trees];
    const table = await readProcessTable();
    for (const tree of trees) tree.refresh(table);
    this.#surveyMs = performance.now() - began;
    const ledger = JSON.stringify([...this.#trees].flatMap(({ members }) => [...members]));
    if (ledger === this.#saved) return;
    writeFileSync(`${this.#ledgerPath}.new`, ledger, { mode: 0o600 });
    renameSync(`${this.#ledgerPath}.new`, this.#ledgerPath);
    this.#saved = ledger;
  }

  #plan(expectsChange: boolean): void {
    clearTimeout(this.#timer);
    this.#expectsChange = expectsChange;
    if (this.#trees.size === 0) return;
    const spacing = Math.min(this.#surveyMs * SURVEY_SPACING, QUIET_SURVEY_MS);
    const wait = expectsChange ? Math.max(BUSY_SURVEY_MS, spacing) : QUIET_SURVEY_MS;
    this.#timer = setTimeout(() => void this.survey(), wait).unref();
  }

  /** Adds the processes that carry the tree's mark, and that no survey has seen. */
  async #addStrays(tree: ProcessTree, mark: string): Promise<void> {
    const known = new Set([...this.#trees].flatMap(({ members }) => [...members.keys()]));
    const others = [...(await readProcessTable()).values()].filter(({ pid }) => !known.has(pid));
    for (const { pid, birth } of await findMarked(others, mark)) tree.members.set(pid, birth);
  }

  async #end(tree: ProcessTree, mark: string): Promise<void> {
    await this.#addStrays(tree, mark).catch((error) => this.#log(`Cannot list processes: ${describeFailure(error)}`));
    await this.survey();
    tree.signal("SIGTERM");
    const began = performance.now();
    while (tree.members.size > 0 && performance.now() - began < TERMINATE_GRACE_MS + KILL_PATIENCE_MS) {
      await sleep(END_POLL_MS);
      await this.survey();
      if (performance.now() - began > TERMINATE_GRACE_MS) tree.signal("SIGKILL");
    }
    if (tree.members.size > 0) this.#log(`These processes would not end: ${[...tree.members.keys()].join(", ")}`);
    this.#trees.delete(tree);
  }
}
