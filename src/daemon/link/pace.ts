const WATCHED_MS = 100;
/** How much of a stream's age its batches may be apart. */
const EASE_OFF = 0.5;
const UNWATCHED_MS = 2000;
/** The send interval is this many times the measured queueing delay, so that the queue stays short. */
const BACK_OFF = 5;
const SMOOTHING = 0.25;

/**
 * Each batch is a billed row, and an agent writes faster than a person reads. So a stream begins at the quickest pace,
 * and eases off to `slowestMs` once its viewers have text in hand.
 */
export function easedIntervalMs(streamAgeMs: number, slowestMs: number): number {
  return Math.min(EASE_OFF * streamAgeMs, slowestMs);
}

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

  /** `easedMs` is what the stream's own length calls for. */
  intervalMs(watched: boolean, easedMs: number = 0): number {
    return watched ? Math.max(WATCHED_MS, easedMs, BACK_OFF * this.#queuedMs) : UNWATCHED_MS;
  }
}
