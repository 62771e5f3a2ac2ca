import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

import type { Diff } from "../../wire/runs.ts";

/** The least time between two diffs, so that a quick series of turns does not keep git running. */
const PAUSE_MS = 500;

/** Takes a run's diff in the background, and hands it over when it has changed. */
export class DiffPusher {
  readonly #take: () => Promise<Diff | undefined>;
  readonly #push: (diff: Diff) => void;
  #wanted = false;
  #working?: Promise<void>;
  #takenAt = Number.NEGATIVE_INFINITY;
  #lastDigest = "";

  constructor(take: () => Promise<Diff | undefined>, push: (diff: Diff) => void) {
    this.#take = take;
    this.#push = push;
  }

  request(): void {
    this.#wanted = true;
    this.#working ??= this.#work();
  }

  async finished(): Promise<void> {
    await this.#working;
  }

  async #work(): Promise<void> {
    while (this.#wanted) {
      await sleep(Math.max(1, this.#takenAt + PAUSE_MS - performance.now()));
      this.#wanted = false;
      const diff = await this.#take();
      this.#takenAt = performance.now();
      if (!diff) continue;
      const digest = createHash("sha256").update(JSON.stringify(diff)).digest("hex");
      if (digest !== this.#lastDigest) this.#push(diff);
      this.#lastDigest = digest;
    }
    this.#working = undefined;
  }
}
