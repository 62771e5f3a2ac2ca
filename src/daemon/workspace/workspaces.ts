import { realpath } from "node:fs/promises";
import { join } from "node:path";
import type { Rulebook } from "../../domain/policy/rulebook.ts";
import type { PolicyRule } from "../../wire/agents.ts";
import { messageOf } from "../../wire/errors.ts";
import type { Report, Workspace } from "../../wire/events.ts";
import type { ComputerQuery, Launch, WorkspaceOrder } from "../../wire/link.ts";
import type { Diff } from "../../wire/runs.ts";
import type { Landed, StoredWorktree, Tidied } from "../../wire/workspaces.ts";
import { diffOfRun, diffOfTurn } from "../checkpoints/diffs.ts";
import { AgentError } from "../drivers/driver.ts";
import { factsOf, land } from "../landing/land.ts";
import type { OpenWorkspace } from "../run/services.ts";
import { addWorktree } from "../worktrees/add.ts";
import { describeWorktree, removeWorktree } from "../worktrees/remove.ts";
import { findFiles, readShownFile } from "./browse.ts";
import { admitDirectory, listDirectories } from "./roots.ts";
import type { RunFolder } from "./run-folder.ts";
import { type Places, RunFolders } from "./run-folders.ts";
import { RunWorkspace, warning } from "./run-workspace.ts";

const KEEP_CLOSED_FOR_MS = 30 * 24 * 60 * 60_000;

export interface WorkspacesOptions extends Places {
  computer(): string;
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

  async open(runId: string, launch: Launch): Promise<OpenWorkspace> {
    const files = {
      attachments: this.#runs.attachmentsOf(runId),
      setupApprovals: join(this.#options.home, "setup-approvals.json"),
    };
    if (launch.workspace)
      return new RunWorkspace(await this.#admit(runId, launch.workspace), launch.workspace, [], files);
    const run = this.#runs.get(runId);
    const { workspace, news } = await run.orders(() => this.#create(run, launch));
    return new RunWorkspace(run, workspace, news, files);
  }

  async #create(run: RunFolder, launch: Launch): Promise<{ workspace: Workspace; news: Report[] }> {
    const { roots, computer } = this.#options;
    let workdir = await admitDirectory(launch.workdir ?? roots[0] ?? "~", roots, computer());
    const news: Report[] = [];
    if (launch.worktree) {
      await this.#runs.withWorktree(run.runId);
      // An earlier daemon was killed while it made this one, so no agent has worked in it.
      if (run.record.worktree?.stage === "adding") await removeWorktree(run, true);
      const { base, branch } = launch;
      const folder = this.#runs.worktreeOf(run.runId);
      const added = await addWorktree(run, run.gitIn(workdir), { folder, base, branch, computer: computer() });

      news.push(...added.warnings.map((message) => warning("worktree_incomplete", message)));
      workdir = added.workdir;
    }
    await this.#runs.settle(run, workdir);
    // The agent starts meanwhile. Its first turn waits for this, since checkpoints are taken in order.
    void run.checkpoints?.mark({});
    const { withoutCheckpoints, worktree, subject } = run.record;
    if (withoutCheckpoints) {
      const message = `This run has no checkpoints, and so no diffs. ${withoutCheckpoints}`;
      news.push({ type: "notice", data: { severity: "info", code: "no_checkpoints", message } });
    }
    const real = await realpath(workdir).catch(() => workdir);
    const realWorkdir = real === workdir ? undefined : real;
    const repository = subject?.checkout !== undefined;
    return {
      workspace: { workdir, realWorkdir, branch: worktree?.branch, baseline: worktree?.baseCommit, repository },
      news,
    };
  }

  async #admit(runId: string, { workdir, baseline }: Workspace): Promise<RunFolder> {
    const { roots, computer } = this.#options;
    await admitDirectory(workdir, [...roots, this.#runs.worktreeOf(runId)], computer());
    const run = this.#runs.get(runId);
    await this.#runs.adopt(run, workdir, baseline);
    return run;
  }

  /** The run's changes as of its latest checkpoint. Undefined if it has none. */
  async latestDiff(runId: string): Promise<Diff | undefined> {
    const run = this.#runs.get(runId);
    const incomplete = (error: unknown): Diff => ({ files: [], incomplete: [messageOf(error)] });
    return run.checkpoints && diffOfRun(run, "checkpoint").catch(incomplete);
  }

  async answer(query: ComputerQuery): Promise<unknown> {
    const { roots, computer, rulebookAt } = this.#options;
    switch (query.type) {
      case "directories":
        return listDirectories(query.path, roots, computer());
      case "diff":
        if (!query.runId)
          throw new AgentError("upgrade_required", "The service is older than this computer. Deploy it again.");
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
    if (!run.record.workdir && !run.record.worktree) return { removed: true };
    return run.orders(async () => {
      await run.checkpoints?.exclusively(() => {});
      const tidied = await removeWorktree(run, how === "discard" || run.record.worktree?.stage === "adding");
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
      const worktree = await describeWorktree(await this.#runs.withWorktree(runId));
      if (worktree) listed.push(worktree);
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
