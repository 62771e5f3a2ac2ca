const UNWATCHED_MS = 2000;
/** The send interval is this many times the measured queueing delay, so that the queue stays short. */
const BACK_OFF = 5;
const SMOOTHING = 0.25;

/** The interval between batches of streaming output. It grows with congestion, but not with a high, steady latency. */
export class Pace {
  #quickestMs = Number.POSITIVE_INFINITY;
  #queuedMs = 0;

  answeredAfter(ms: number): void {
    this.#quickestMs = Math.min(this.#quickestMs, ms);
    // The sample is capped, so that one long stall does not slow the batches down for long afterwards.
    const queuedMs = Math.min(ms - this.#quickestMs, UNWATCHED_MS / BACK_OFF);
    this.#queuedMs += SMOOTHING * (queuedMs - this.#queuedMs);
  }

  intervalMs(watched: boolean, textDelayMs: number): number {
    return watched ? Math.max(textDelayMs, BACK_OFF * this.#queuedMs) : UNWATCHED_MS;
  }
}
