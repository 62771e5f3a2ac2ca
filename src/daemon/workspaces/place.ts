import { realpath } from "node:fs/promises";
import { join } from "node:path";
import type { Workspace as Description, Report } from "../../wire/events.ts";
import type { Launch } from "../../wire/link.ts";
import { addWorktree, type WorktreeRequest } from "../checkouts/add-worktree.ts";
import { requireDirectory } from "../shared/roots.ts";
import { notice } from "./attempt-workspace.ts";
import type { WorkspaceRecord } from "./record.ts";
import type { Registry } from "./registry.ts";
import type { Workspace } from "./workspace.ts";

export const incomplete = (message: string): Report => notice("warning", "worktree_incomplete", message);

/** Gives a new run its directory. Each way of doing that returns what a person should know of it. */
export class Placer {
  constructor(
    readonly registry: Registry,
    readonly computer: string,
  ) {}

  /** Null is the first root. `worktree` is one of Runhold's own, and so as good as a root. */
  requireDirectory(directory: string | null, prefix = "", worktree?: string): Promise<string> {
    const { roots } = this.registry.places;
    const path = directory ?? roots[0] ?? "~";
    return requireDirectory(prefix ? join(path, prefix) : path, worktree ? [worktree] : roots, this.computer);
  }

  async place(workspace: Workspace, { workdir, worktree, base, branch, rules }: Launch): Promise<Report[]> {
    const directory = await this.requireDirectory(workdir);
    if (worktree) return this.inWorktree(workspace, directory, { base, branch }, { rules });
    await this.registry.recordWorkdir(workspace, directory, { rules });
    return [];
  }

  async inWorktree(
    workspace: Workspace,
    directory: string,
    request: Omit<WorktreeRequest, "runId" | "folder" | "computer">,
    record: WorkspaceRecord,
  ): Promise<Report[]> {
    const { runId, services } = workspace;
    const whole = { ...request, runId, folder: join(this.registry.places.worktrees, runId), computer: this.computer };
    const { checkout, workdir, warnings } = await addWorktree(
      services.checkouts,
      services.checkouts.services.gitIn(directory),
      whole,
    );
    await this.registry.recordWorkdir(workspace, workdir, record, checkout);
    return warnings.map(incomplete);
  }

  /** Takes a placed run's first checkpoint, and says where the run is. */
  async finish(workspace: Workspace, { lastInherited }: Launch): Promise<{ description: Description; news: Report[] }> {
    // The agent starts meanwhile. Its first turn waits for this, since checkpoints are taken in order.
    void workspace.checkpoints?.mark({ follows: lastInherited });
    const { workdir = "", withoutCheckpoints, subject } = workspace.record;
    const { worktree, repository } = workspace.checkout ?? {};
    const message = `This run has no checkpoints, and so no diffs. ${withoutCheckpoints}`;
    const real = await realpath(workdir).catch(() => workdir);
    const description = {
      workdir,
      realWorkdir: real === workdir ? undefined : real,
      branch: worktree?.branch,
      baseline: worktree?.baseCommit,
      repository: subject !== undefined && repository !== undefined,
    };
    return { description, news: withoutCheckpoints ? [notice("info", "no_checkpoints", message)] : [] };
  }
}
