import { statusOf } from "../../src/domain/run/state.ts";
import type { DataOf } from "../../src/wire/events.ts";
import type { RunContext } from "./context.ts";

/** The storage key of when the run first found itself without a link. */
const UNLINKED_SINCE = "unlinkedSince";
/** Longer than a daemon takes to notice a silent loss and dial again. */
const PATIENCE_MS = 45_000;
/** A link can be lost without any event, so a run at work looks this often. */
const LOOK_EVERY_MS = 5 * 60_000;

const OFFLINE =
  "The run's computer cannot be reached. The run waits for it, and an agent that was at work there may still be. Start it with: runhold connect";

/** Sees to it that a run which waits for its computer says so, and keeps asking for its link. */
export class LinkWatch {
  constructor(
    private readonly run: RunContext,
    private readonly link: { isConnected(): boolean; requestAgain(): Promise<unknown> },
  ) {}

  get #needsLink(): boolean {
    const status = statusOf(this.run.state());
    return (status === "queued" || status === "running") && !this.run.state().saidOffline;
  }

  /** Called whenever the alarm rings. */
  async check(): Promise<void> {
    const { ctx, alarm } = this.run;
    const { kv } = ctx.storage;
    const now = Date.now();
    if (!this.#needsLink || this.link.isConnected()) {
      kv.delete(UNLINKED_SINCE);
      if (this.#needsLink) alarm.noLaterThan(now + LOOK_EVERY_MS);
      return;
    }
    const since = kv.get<number>(UNLINKED_SINCE) ?? now;
    if (now - since < PATIENCE_MS) {
      kv.put(UNLINKED_SINCE, since);
      return alarm.noLaterThan(since + PATIENCE_MS);
    }
    kv.delete(UNLINKED_SINCE);
    this.#say({ severity: "warning", code: "computer_offline", message: OFFLINE });
    await this.link.requestAgain();
  }

  linkEnded(): void {
    if (this.#needsLink && !this.link.isConnected()) this.run.alarm.noLaterThan(Date.now() + PATIENCE_MS);
  }

  linkReady(): void {
    this.run.ctx.storage.kv.delete(UNLINKED_SINCE);
    if (!this.run.state().saidOffline) return;
    this.#say({ severity: "info", code: "computer_back", message: "The computer is back." });
    this.run.alarm.noLaterThan(Date.now() + LOOK_EVERY_MS);
  }

  #say(data: DataOf<"notice">): void {
    this.run.log.execute([{ type: "report", report: { type: "notice", data } }]);
  }
}
