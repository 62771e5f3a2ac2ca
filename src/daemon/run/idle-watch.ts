import type { CancelTimer, Clock } from "../clock.ts";
import type { Slot } from "./slots.ts";

/** A queued prompt arrives moments after the turn before it ends, so an agent does not give way at once. */
const EVICTABLE_AFTER_MS = 1000;

/** Stops an agent that has had nothing to do for a while, or sooner if another run needs its slot. */
export class IdleWatch {
  readonly #clock: Clock;
  readonly #slot: Slot;
  readonly #idleMs: number;
  readonly #stop: () => void;
  #timers: CancelTimer[] = [];

  constructor(clock: Clock, slot: Slot, idleMs: number, stop: () => void) {
    this.#clock = clock;
    this.#slot = slot;
    this.#idleMs = idleMs;
    this.#stop = stop;
  }

  /** Each call starts the wait afresh. */
  set(idle: boolean): void {
    if (!idle && this.#timers.length === 0) return;
    for (const cancel of this.#timers.splice(0)) cancel();
    this.#slot.offer(undefined);
    if (!idle) return;
    this.#timers = [
      this.#clock.after(EVICTABLE_AFTER_MS, () => this.#slot.offer(this.#stop)),
      this.#clock.after(this.#idleMs, this.#stop),
    ];
  }

  /** An agent that still reports between turns is working in the background. */
  touch(): void {
    if (this.#timers.length > 0) this.set(true);
  }
}
