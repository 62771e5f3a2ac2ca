import { realpath } from "node:fs/promises";
import { join } from "node:path";
import type { Report, Workspace } from "../../wire/events.ts";
import type { Launch } from "../../wire/link.ts";
import { addWorktree, type WorktreeRequest } from "../worktrees/add.ts";
import { removeWorktree } from "../worktrees/remove.ts";
import { admitDirectory } from "./roots.ts";
import type { RunFolder } from "./run-folder.ts";
import type { RunFolders } from "./run-folders.ts";
import { warning } from "./run-workspace.ts";

/** Gives a new run its directory. */
export class Placer {
  constructor(
    readonly runs: RunFolders,
    readonly roots: string[],
    readonly computer: string,
  ) {}

  /** Null is the first root. `worktree` is one of Runhold's own, and so as good as a root. */
  admit(directory: string | null, prefix = "", worktree?: string): Promise<string> {
    const path = directory ?? this.roots[0] ?? "~";
    return admitDirectory(prefix ? join(path, prefix) : path, worktree ? [worktree] : this.roots, this.computer);
  }

  /** It returns a sentence for each thing that went wrong without stopping it. */
  async place(run: RunFolder, { workdir, worktree, base, branch }: Launch): Promise<string[]> {
    const directory = await this.admit(workdir);
    if (worktree) return this.inWorktree(run, directory, { base, branch });
    await this.runs.settle(run, directory);
    return [];
  }

  async inWorktree(
    run: RunFolder,
    directory: string,
    request: Omit<WorktreeRequest, "folder" | "computer">,
  ): Promise<string[]> {
    await this.runs.withWorktree(run.runId);
    // An earlier daemon was killed while it made this one, so no agent has worked in it.
    if (run.record.worktree?.stage === "adding") await removeWorktree(run, true);
    const folder = this.runs.worktreeOf(run.runId);
    const { workdir, warnings } = await addWorktree(run, run.gitIn(directory), {
      ...request,
      folder,
      computer: this.computer,
    });
    await this.runs.settle(run, workdir);
    return warnings;
  }

  /** Takes a placed run's first checkpoint, and says where the run is. */
  async finish(
    run: RunFolder,
    { lastInherited }: Launch,
    warnings: string[],
  ): Promise<{ workspace: Workspace; news: Report[] }> {
    // The agent starts meanwhile. Its first turn waits for this, since checkpoints are taken in order.
    void run.checkpoints?.mark({ follows: lastInherited });
    const { workdir = "", withoutCheckpoints, worktree, subject } = run.record;
    const news = warnings.map((message) => warning("worktree_incomplete", message));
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
}
