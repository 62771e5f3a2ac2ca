import { existsSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { join } from "node:path";
import type { DirectoryListing } from "../../wire/computers.ts";
import type { Workspace } from "../../wire/events.ts";
import type { Launch } from "../../wire/link.ts";
import type { Diff } from "../../wire/runs.ts";
import { within } from "../clock.ts";
import { AgentError } from "../drivers/driver.ts";
import type { Environment } from "../launchers/environment.ts";
import { systemClock } from "../system-clock.ts";
import { diffTrees, snapshot } from "./diff.ts";
import { Git } from "./git.ts";
import { admitDirectory, isDirectory, listDirectories } from "./roots.ts";
import { addWorktree, removeIfSpare } from "./worktree.ts";

/** If the baseline takes longer, as in a huge directory, the run starts without one and has no diffs. */
const BASELINE_WITHIN_MS = 20_000;
const OBJECT_ID = /^[0-9a-f]{40,64}$/;

export interface WorkspacesOptions {
  roots: string[];
  /** The folder that holds the runs' worktrees. */
  worktrees: string;
  /** Where the first release put them, beside its tokens. Those that are there stay there. */
  formerWorktrees: string;
  computer(): string;
  env(): Environment;
}

/** Where runs work. Whatever the service names is checked against this computer's roots each time. */
export class Workspaces {
  readonly #options: WorkspacesOptions;
  #lastChange: Promise<unknown> = Promise.resolve();

  constructor(options: WorkspacesOptions) {
    this.#options = options;
  }

  async prepare(runId: string, launch: Launch): Promise<Workspace> {
    const { roots, computer } = this.#options;
    if (launch.workspace) {
      await admitDirectory(launch.workspace.workdir, [...roots, this.#worktreeOf(runId)], computer());
      return launch.workspace;
    }
    const workspace = await this.#create(runId, launch);
    const realWorkdir = await realpath(workspace.workdir).catch(() => workspace.workdir);
    return realWorkdir === workspace.workdir ? workspace : { ...workspace, realWorkdir };
  }

  async #create(runId: string, launch: Launch): Promise<Workspace> {
    const { roots, computer } = this.#options;
    const workdir = await admitDirectory(launch.workdir ?? roots[0] ?? "~", roots, computer());
    const git = this.#gitIn(workdir);
    if (launch.worktree) return this.#oneAtATime(() => addWorktree(git, this.#worktreeOf(runId), computer()));
    return { workdir, baseline: await within(systemClock, BASELINE_WITHIN_MS, snapshot(git)).catch(() => undefined) };
  }

  list(path: string | undefined): Promise<DirectoryListing> {
    return listDirectories(path, this.#options.roots, this.#options.computer());
  }

  /** What has changed since the run began. */
  async diff({ workdir, baseline = "" }: Workspace): Promise<Diff> {
    const { roots, worktrees, formerWorktrees, computer } = this.#options;
    const git = this.#gitIn(await admitDirectory(workdir, [...roots, worktrees, formerWorktrees], computer()));
    if (!OBJECT_ID.test(baseline)) {
      const fix = "Start a run in a git repository to see its changes.";
      throw new AgentError("not_a_repository", `${workdir} was not a git repository when the run began. ${fix}`);
    }
    return diffTrees(git, baseline, await snapshot(git));
  }

  /** Removes a closed run's worktree. If that would lose work, it returns the folder that it kept. */
  async tidy(runId: string): Promise<string | undefined> {
    const folder = this.#worktreeOf(runId);
    if (!(await isDirectory(folder))) return undefined;
    return (await this.#oneAtATime(() => removeIfSpare(this.#gitIn(folder)))) ? undefined : folder;
  }

  #worktreeOf(runId: string): string {
    const former = join(this.#options.formerWorktrees, runId);
    return existsSync(former) ? former : join(this.#options.worktrees, runId);
  }

  #gitIn(directory: string): Git {
    return new Git(directory, this.#options.env());
  }

  /** Git can fail when two commands change one repository's list of worktrees at once. */
  #oneAtATime<T>(change: () => Promise<T>): Promise<T> {
    const result = this.#lastChange.then(change);
    this.#lastChange = result.catch(() => {});
    return result;
  }
}
