import type { CancelTimer, Clock } from "../shared/clock.ts";
import type { Tuning } from "./services.ts";
import type { Slot } from "./slots.ts";

/** A queued prompt arrives moments after the turn before it ends, so an idle agent is not evicted at once. */
const IDLE_EVICTABLE_AFTER_MS = 1000;

/** `background` is an agent that has background tasks, but no turn and no open question. */
export type AgentActivity = "busy" | "background" | "idle";
export type IdleStopCause = "timeout" | "evicted";

/** Stops an agent that has had no turn for a while, or sooner if another run needs its slot. */
export class IdleWatch {
  readonly #clock: Clock;
  readonly #slot: Slot;
  readonly #tuning: Tuning;
  readonly #stop: (cause: IdleStopCause) => void;
  #activity: AgentActivity = "busy";
  #timers: CancelTimer[] = [];

  constructor(clock: Clock, slot: Slot, tuning: Tuning, stop: (cause: IdleStopCause) => void) {
    this.#clock = clock;
    this.#slot = slot;
    this.#tuning = tuning;
    this.#stop = stop;
  }

  set(activity: AgentActivity): void {
    if (activity === this.#activity) return;
    this.#activity = activity;
    this.#slot.setAtWork(activity !== "idle");
    this.#restart();
  }

  /** Any report restarts an idle agent's wait. The limit on background work stands, or a server's log would lift it. */
  touch(): void {
    if (this.#activity === "idle") this.#restart();
  }

  #restart(): void {
    for (const cancel of this.#timers.splice(0)) cancel();
    this.#slot.offer(undefined);
    if (this.#activity === "busy") return;
    const { idleMs, backgroundMs, backgroundSlotMs } = this.#tuning;
    const losesWork = this.#activity === "background";
    const offer = (): void => this.#slot.offer({ losesWork, evict: () => this.#stop("evicted") });
    this.#timers = [
      this.#clock.after(losesWork ? backgroundSlotMs : IDLE_EVICTABLE_AFTER_MS, offer),
      this.#clock.after(losesWork ? backgroundMs : idleMs, () => this.#stop("timeout")),
    ];
  }
}
