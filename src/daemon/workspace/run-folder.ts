import { readFileSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import * as z from "zod";
import { writeSecretFile } from "../../client/write-secret-file.ts";
import { parseFrame } from "../../wire/json.ts";
import { Landed } from "../../wire/workspaces.ts";
import { Checkpoints } from "../checkpoints/checkpoints.ts";
import { Subject } from "../checkpoints/subject.ts";
import { AgentError } from "../drivers/driver.ts";
import { orElse } from "../or-else.ts";
import { Checkout, pinnedTo } from "./checkout.ts";
import type { Git } from "./git.ts";

const WorktreeRecord = z.object({
  folder: z.string(),
  /** The checkout that it was made from. */
  source: z.string(),
  /** The branch that Runhold made for it. */
  branch: z.string(),
  /** The full name of the branch that it began from, and that branch's commit at the time. */
  base: z.string().optional(),
  baseCommit: z.string().optional(),
  /** `adding` is what a daemon leaves that was killed half-way. */
  stage: z.enum(["adding", "added", "set_up"]),
  /** Ignored files that Runhold copied or the set-up command made. Removing these loses nothing. */
  provided: z.array(z.string()).default([]),
  /** The submodules in which files have changed, as last seen. It is kept here since it outlives the checkpoints. */
  changedSubmodules: z.array(z.string()).optional(),
  /** A fork works in it too, or this run is that fork. */
  isShared: z.boolean().optional(),
  /** Set while a merge has `HEAD` detached, so that the next daemon can put it back. */
  detachedFrom: z.string().optional(),
});
export type WorktreeRecord = z.infer<typeof WorktreeRecord>;

const RunRecord = z.object({
  workdir: z.string().optional(),
  checkout: Checkout.optional(),
  worktree: WorktreeRecord.optional(),
  /** What `worktree` was, once it has been removed. A fork can still begin where it did. */
  removedWorktree: WorktreeRecord.optional(),
  subject: Subject.optional(),
  /** Why the run has no checkpoints, where it has no `subject`. */
  withoutCheckpoints: z.string().optional(),
  /** Set for a run that began before it had this record, as those of the first release did. */
  began: z.object({ baseline: z.string().optional() }).optional(),
  lastLanding: z.object({ id: z.string(), landed: Landed }).optional(),
  closedAt: z.number().optional(),
});
export type RunRecord = z.infer<typeof RunRecord>;

/** What this computer keeps of one run's workspace: a record of where it is, and its checkpoints. */
export class RunFolder {
  /** Landing and tidying take turns here. */
  readonly orders = pLimit(1);
  /** One of its turns is under way. */
  isWorking = false;
  readonly #saves = pLimit(1);
  #record: RunRecord;
  #checkpoints?: Checkpoints;

  constructor(
    readonly runId: string,
    readonly path: string,
    readonly gitIn: (directory: string) => Git,
  ) {
    const stored = parseFrame(
      RunRecord,
      orElse(() => readFileSync(join(path, "run.json"), "utf8"), "{}"),
    );
    this.#record = stored.ok ? stored.value : {};
  }

  get record(): RunRecord {
    return this.#record;
  }

  get checkpoints(): Checkpoints | undefined {
    const { subject } = this.#record;
    this.#checkpoints ??= subject && new Checkpoints(this.path, subject, this.gitIn(subject.top));
    return this.#checkpoints;
  }

  requireCheckpoints(): Checkpoints {
    if (this.checkpoints) return this.checkpoints;
    const cause = this.#record.withoutCheckpoints ?? "They have been removed from its computer.";
    throw new AgentError("no_checkpoint", `This run has no checkpoints. ${cause}`);
  }

  gitInWorktree({ folder }: WorktreeRecord): Git {
    const { checkout } = this.#record;
    return checkout ? pinnedTo(checkout, this.gitIn(folder)) : this.gitIn(folder);
  }

  save(change: RunRecord): Promise<void> {
    this.#record = { ...this.#record, ...change };
    return this.#saves(() => writeSecretFile(join(this.path, "run.json"), this.#record));
  }

  saveWorktree(change: Partial<WorktreeRecord>): Promise<void> {
    const { worktree } = this.#record;
    return this.save({ worktree: worktree && { ...worktree, ...change } });
  }
}
