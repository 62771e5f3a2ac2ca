import { existsSync, readdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { messageOf } from "../../wire/errors.ts";
import { subjectOf } from "../checkpoints/subject.ts";
import { AgentError } from "../drivers/driver.ts";
import type { Environment } from "../launchers/environment.ts";
import { orElse } from "../or-else.ts";
import { checkoutAt } from "./checkout.ts";
import { Git } from "./git.ts";
import { isInside } from "./paths.ts";
import { RunFolder, type RunRecord } from "./run-folder.ts";

/** A run's id becomes the name of a folder and of a branch. */
export const RUN_ID = /^\w[\w-]{0,99}$/;

export interface Places {
  /** The daemon's own folder. */
  home: string;
  /** Runhold's other folders that hold tokens. */
  privateFolders: string[];
  roots: string[];
  /** The folder that holds the runs' worktrees. */
  worktrees: string;
  env(): Environment;
}

/** Finds what this computer keeps for each run. All who use a run at one time share one `RunFolder`, and so its queues. */
export class RunFolders {
  readonly #inUse = new Map<string, WeakRef<RunFolder>>();
  readonly #unused = new FinalizationRegistry<string>((runId) => {
    if (!this.#inUse.get(runId)?.deref()) this.#inUse.delete(runId);
  });

  constructor(private readonly places: Places) {}

  get(runId: string): RunFolder {
    if (!RUN_ID.test(runId)) throw new AgentError("invalid_request", "That is not the id of a run.");
    const known = this.#inUse.get(runId)?.deref();
    if (known) return known;
    const gitIn = (directory: string): Git => new Git(directory, this.places.env());
    const run = new RunFolder(runId, join(this.places.home, "runs", runId), gitIn);
    this.#inUse.set(runId, new WeakRef(run));
    this.#unused.register(run, runId);
    return run;
  }

  /** Of the runs that have a record here, or a worktree from the first release. */
  ids(): string[] {
    const names = ["runs", "worktrees"].flatMap((name) => orElse(() => readdirSync(join(this.places.home, name)), []));
    return [...new Set(names)].filter((name) => RUN_ID.test(name));
  }

  /** The first release put worktrees beside its tokens. Those that are there stay there. */
  worktreeOf(runId: string): string {
    const former = join(this.places.home, "worktrees", runId);
    return (
      this.get(runId).record.worktree?.folder ?? (existsSync(former) ? former : join(this.places.worktrees, runId))
    );
  }

  /** The id of a run that is in a turn there. */
  workingIn(top: string): string | undefined {
    const overlaps = (other: string | undefined): boolean =>
      other !== undefined && (isInside(top, other) || isInside(other, top));
    const runs = [...this.#inUse.values()].map((it) => it.deref());
    return runs.find((run) => run?.isWorking && overlaps(run.record.subject?.top))?.runId;
  }

  /** The id of an open run that shares this one's worktree, as a fork may. */
  sharerOf({ runId, record: { worktree } }: RunFolder): string | undefined {
    const shares = ({ record }: RunFolder): boolean => !record.closedAt && record.worktree?.folder === worktree?.folder;
    return worktree?.isShared ? this.ids().find((id) => id !== runId && shares(this.get(id))) : undefined;
  }

  attachmentsOf(runId: string): string {
    return join(this.places.worktrees, ".attachments", runId);
  }

  /** Records where a run works, and what its checkpoints are of. A run goes on without what the disk will not take. */
  async settle(run: RunFolder, workdir: string, more: RunRecord = {}): Promise<void> {
    const { roots, home, privateFolders, worktrees } = this.places;
    const git = run.gitIn(workdir);
    const record: RunRecord = { workdir, ...more };
    const surroundings = {
      allowed: [...roots, this.worktreeOf(run.runId)],
      ownFolders: [home, ...privateFolders, worktrees],
    };
    try {
      record.checkout = await checkoutAt(git);
      record.subject = await subjectOf(git, record.checkout, surroundings);
    } catch (error) {
      record.withoutCheckpoints = messageOf(error);
    }
    await run.save(record).catch(() => {});
  }

  /** Makes a record for a run that has none, as one that the first release began. */
  async adopt(run: RunFolder, workdir: string, baseline: string | undefined): Promise<void> {
    const began = { baseline: baseline?.match(/^[0-9a-f]{40,64}$/)?.[0] };
    if (!run.record.workdir) await this.settle(run, workdir, { began });
    await this.withWorktree(run.runId);
  }

  /** The run, with a record of its worktree even if the first release made that. */
  async withWorktree(runId: string): Promise<RunFolder> {
    const [run, folder] = [this.get(runId), this.worktreeOf(runId)];
    if (run.record.worktree || !existsSync(folder)) return run;
    const checkout = await checkoutAt(run.gitIn(folder)).catch(() => undefined);
    const common = checkout?.commonDir ?? folder;
    const source = basename(common) === ".git" ? dirname(common) : common;
    await run.save({
      checkout,
      worktree: { folder, source, branch: `runhold/${runId}`, stage: "set_up", provided: [] },
    });
    return run;
  }
  /** Removes a run's checkpoints and attachments. The record stays for as long as the run has a worktree. */
  async forget(run: RunFolder): Promise<void> {
    const remove = (path: string): Promise<void> => rm(path, { recursive: true, force: true });
    await run.checkpoints?.exclusively(() => {});
    await remove(this.attachmentsOf(run.runId));
    if (run.record.worktree) {
      await run.save({ subject: undefined, closedAt: run.record.closedAt ?? Date.now() });
      await remove(join(run.path, "checkpoints.git"));
    } else await remove(run.path);
    this.#inUse.delete(run.runId);
  }
}
