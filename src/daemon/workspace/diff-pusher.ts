import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Workspace } from "../../wire/events.ts";
import type { Diff } from "../../wire/runs.ts";

/** The least time between two diffs, so that a quick series of turns does not keep git running. */
const PAUSE_MS = 500;

/** Takes a run's diff in the background, and hands it over when it has changed. */
export class DiffPusher {
  readonly #take: (workspace: Workspace) => Promise<Diff | undefined>;
  readonly #push: (diff: Diff) => void;
  #wanted?: Workspace;
  #working?: Promise<void>;
  #takenAt = Number.NEGATIVE_INFINITY;
  #lastDigest = "";

  constructor(take: (workspace: Workspace) => Promise<Diff | undefined>, push: (diff: Diff) => void) {
    this.#take = take;
    this.#push = push;
  }

  request(workspace: Workspace): void {
    if (!workspace.baseline) return;
    this.#wanted = workspace;
    this.#working ??= this.#work();
  }

  async finished(): Promise<void> {
    await this.#working;
  }

  async #work(): Promise<void> {
    while (this.#wanted) {
      await sleep(Math.max(1, this.#takenAt + PAUSE_MS - performance.now()));
      const workspace = this.#wanted;
      this.#wanted = undefined;
      const diff = await this.#take(workspace);
      this.#takenAt = performance.now();
      if (!diff) continue;
      const digest = createHash("sha256").update(JSON.stringify(diff)).digest("hex");
      if (digest !== this.#lastDigest) this.#push(diff);
      this.#lastDigest = digest;
    }
    this.#working = undefined;
  }
}
