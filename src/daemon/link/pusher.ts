import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

/** The least time between two, so that a quick series of turns does not keep git running. */
const PAUSE_MS = 500;

/** Makes something in the background, such as a run's diff, and hands it over when it has changed. */
export class Pusher<Value> {
  #wanted = false;
  #working?: Promise<void>;
  #madeAt = Number.NEGATIVE_INFINITY;
  #lastDigest = "";

  constructor(
    private readonly make: () => Promise<Value | undefined>,
    private readonly push: (value: Value) => void,
  ) {}

  request(): void {
    this.#wanted = true;
    this.#working ??= this.#work();
  }

  async finished(): Promise<void> {
    await this.#working;
  }

  async #work(): Promise<void> {
    while (this.#wanted) {
      await sleep(Math.max(1, this.#madeAt + PAUSE_MS - performance.now()));
      this.#wanted = false;
      const value = await this.make();
      this.#madeAt = performance.now();
      if (!value) continue;
      const digest = createHash("sha256").update(JSON.stringify(value)).digest("hex");
      if (digest !== this.#lastDigest) this.push(value);
      this.#lastDigest = digest;
    }
    this.#working = undefined;
  }
}
