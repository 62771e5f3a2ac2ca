import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Rulebook } from "../../domain/policy/rulebook.ts";
import type { PolicyRule } from "../../wire/agents.ts";
import type { ComputerQuery, WorkspaceOrder } from "../../wire/control.ts";
import { messageOf } from "../../wire/errors.ts";
import type { Workspace } from "../../wire/events.ts";
import type { Parcel } from "../../wire/forks.ts";
import type { Launch } from "../../wire/link.ts";
import type { Diff } from "../../wire/runs.ts";
import type { Landed, StoredWorktree, Tidied } from "../../wire/workspaces.ts";
import { diffOfRun, diffOfTurn } from "../checkpoints/diffs.ts";
import type { LedgerEntry } from "../checkpoints/ledger.ts";
import { packParcel } from "../forks/parcel.ts";
import { placeFork } from "../forks/place.ts";
import { factsOf, land } from "../landing/land.ts";
import type { OpenWorkspace } from "../run/services.ts";
import { describeWorktree, removeWorktree } from "../worktrees/remove.ts";
import { findFiles, readShownFile } from "./browse.ts";
import { Placer } from "./placer.ts";
import { admitDirectory, listDirectories, requireWorktree } from "./roots.ts";
import type { RunFolder } from "./run-folder.ts";
import { type Places, RunFolders } from "./run-folders.ts";
import { RunWorkspace } from "./run-workspace.ts";

const KEEP_CLOSED_FOR_MS = 30 * 24 * 60 * 60_000;

export interface WorkspacesOptions extends Places {
  computer(): string;
  /** Whether checkpoints may be sent to the service, so that runs can go on elsewhere. */
  travel: boolean;
  rulebookAt(workdir: string, rules: PolicyRule[]): Rulebook;
}

/** Where runs work. Whatever the service names is checked against this computer's roots each time. */
export class Workspaces {
  readonly #options: WorkspacesOptions;
  readonly #runs: RunFolders;

  constructor(options: WorkspacesOptions) {
    this.#options = options;
    this.#runs = new RunFolders(options);
  }

  attachmentsOf(runId: string): string {
    return this.#runs.attachmentsOf(runId);
  }

  async open(runId: string, launch: Launch, fetchParcel: () => Promise<Parcel>): Promise<OpenWorkspace> {
    const files = {
      attachments: this.#runs.attachmentsOf(runId),
      setupApprovals: join(this.#options.home, "setup-approvals.json"),
    };
    if (launch.workspace)
      return new RunWorkspace(await this.#admit(runId, launch.workspace), launch.workspace, [], files);
    const run = this.#runs.get(runId);
    const placer = new Placer(this.#runs, this.#options.roots, this.#options.computer());
    const { forkedFiles: fork } = launch;
    const { workspace, news } = await run.orders(async () => {
      const placing = fork ? placeFork(placer, run, launch, fork, fetchParcel) : placer.place(run, launch);
      const warnings = await placing.catch(async (error) => {
        if (fork?.how === "worktree" && !run.checkpoints?.ledger.own.length) await removeWorktree(run, true);
        throw error;
      });
      return placer.finish(run, launch, warnings);
    });
    return new RunWorkspace(run, workspace, news, files);
  }

  /** The latest checkpoint that ends a turn, packed for another computer. */
  async latestParcel(runId: string): Promise<Parcel | undefined> {
    const run = this.#runs.get(runId);
    const { checkpoints } = run;
    const entry = await checkpoints?.exclusively(() =>
      checkpoints.ledger.own.findLast((it) => it.closes?.length || it.follows),
    );
    return entry && checkpoints?.subject.checkout && this.#parcelOf(run, entry);
  }

  async #parcelOf(run: RunFolder, entry: LedgerEntry | undefined): Promise<Parcel> {
    if (this.#options.travel) return packParcel(run, entry);
    return { turnIds: [], problem: `The setting travel is off on "${this.#options.computer()}".` };
  }

  async #admit(runId: string, { workdir, baseline, branch }: Workspace): Promise<RunFolder> {
    const { roots, computer } = this.#options;
    const run = this.#runs.get(runId);
    if (branch) await requireWorktree(workdir);
    await admitDirectory(workdir, [...roots, this.#runs.worktreeOf(runId)], computer());
    await this.#runs.adopt(run, workdir, baseline);
    return run;
  }

  /** The run's changes as of its latest checkpoint. Undefined if it has none. */
  async latestDiff(runId: string): Promise<Diff | undefined> {
    const run = this.#runs.get(runId);
    const incomplete = (error: unknown): Diff => ({ files: [], incomplete: [messageOf(error)] });
    return run.checkpoints && diffOfRun(run, "checkpoint").catch(incomplete);
  }

  async answer(query: Exclude<ComputerQuery, { type: "sessions" | "session" }>): Promise<unknown> {
    const { roots, computer, rulebookAt } = this.#options;
    switch (query.type) {
      case "directories":
        return listDirectories(query.path, roots, computer());
      case "diff":
        return diffOfRun(await this.#admit(query.runId, query.workspace), "now");
      case "turn_diff":
        return diffOfTurn(this.#runs.get(query.runId), query.turnId, query.isRunning);
      case "workspace": {
        const run = this.#runs.get(query.runId);
        return factsOf(run.record.workdir ? run : await this.#admit(query.runId, query.workspace));
      }
      case "files": {
        const { workdir } = query.workspace;
        const run = await this.#admit(query.runId, query.workspace);
        return findFiles(run.gitIn(workdir), rulebookAt(workdir, query.rules), query.q);
      }
      case "file": {
        const { workdir } = query.workspace;
        await this.#admit(query.runId, query.workspace);
        return readShownFile(workdir, rulebookAt(workdir, query.rules), query.path);
      }
      case "parcel": {
        const run = this.#runs.get(query.runId);
        const checkpoints = run.requireCheckpoints();
        return this.#parcelOf(run, await checkpoints.exclusively(() => checkpoints.ledger.at(query.point)));
      }
      case "worktrees":
        return this.#listWorktrees();
      case "prune":
        return this.#prune(query.runIds, query.force);
    }
  }

  async land({ runId, workspace, landing }: Extract<WorkspaceOrder, { type: "land" }>): Promise<Landed> {
    const run = await this.#admit(runId, workspace);
    return run.orders(() => land(run, landing));
  }

  /** Clears up after a run that is closed. */
  async tidy(runId: string, how: "close" | "discard" | "erase"): Promise<Tidied> {
    const run = await this.#runs.withWorktree(runId);
    return run.orders(async () => {
      // A deleted run is closed too, and that order may come second.
      if (!existsSync(run.path)) return { removed: true };
      await run.checkpoints?.exclusively(() => {});
      const sharer = this.#runs.sharerOf(run);
      const tidied = sharer
        ? { removed: false, reason: `The run ${sharer} works in it.` }
        : await removeWorktree(run, how === "discard" || run.record.worktree?.stage === "adding");
      await (how === "close" ? run.save({ closedAt: run.record.closedAt ?? Date.now() }) : this.#runs.forget(run));
      return tidied;
    });
  }

  /** Removes the checkpoints and attachments of runs that have long been closed. */
  async pruneClosed(): Promise<void> {
    for (const runId of this.#runs.ids()) {
      const run = this.#runs.get(runId);
      if (Date.now() - (run.record.closedAt ?? Date.now()) > KEEP_CLOSED_FOR_MS) await this.#runs.forget(run);
    }
  }

  async #listWorktrees(): Promise<StoredWorktree[]> {
    const listed: StoredWorktree[] = [];
    for (const runId of this.#runs.ids()) {
      const run = await this.#runs.withWorktree(runId);
      const worktree = run.record.closedAt && this.#runs.sharerOf(run) ? undefined : await describeWorktree(run);
      if (worktree && !listed.some(({ path }) => path === worktree.path)) listed.push(worktree);
    }
    return listed;
  }

  /** It returns the runs whose worktree is gone. */
  async #prune(runIds: string[], force: boolean): Promise<string[]> {
    const removed: string[] = [];
    for (const runId of runIds) if ((await this.tidy(runId, force ? "discard" : "close")).removed) removed.push(runId);
    return removed;
  }
}
