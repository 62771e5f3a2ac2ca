import { statusOf } from "../../src/domain/run/state.ts";
import type { DataOf } from "../../src/wire/events.ts";
import { type Job, NEVER } from "../shared/jobs.ts";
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
export class LinkWatch implements Job {
  readonly name = "watching the link";

  constructor(
    private readonly context: RunContext,
    private readonly link: { isConnected(): boolean; requestAgain(): Promise<unknown> },
  ) {}

  get #needsLink(): boolean {
    const status = statusOf(this.context.state());
    return (status === "queued" || status === "running") && !this.context.state().saidOffline;
  }

  dueAt(): number {
    if (!this.#needsLink) return NEVER;
    if (this.link.isConnected()) return Date.now() + LOOK_EVERY_MS;
    return (this.context.ctx.storage.kv.get<number>(UNLINKED_SINCE) ?? Date.now()) + PATIENCE_MS;
  }

  async run(): Promise<void> {
    const { kv } = this.context.ctx.storage;
    if (!this.#needsLink || this.link.isConnected()) return void kv.delete(UNLINKED_SINCE);
    if (kv.get(UNLINKED_SINCE) === undefined) kv.put(UNLINKED_SINCE, Date.now());
    if (Date.now() < this.dueAt()) return;
    kv.delete(UNLINKED_SINCE);
    this.#say({ severity: "warning", code: "computer_offline", message: OFFLINE });
    await this.link.requestAgain();
  }

  linkEnded(): void {
    if (!this.link.isConnected()) this.context.runner.wakeBy(this.dueAt());
  }

  linkReady(): void {
    this.context.ctx.storage.kv.delete(UNLINKED_SINCE);
    if (!this.context.state().saidOffline) return;
    this.#say({ severity: "info", code: "computer_back", message: "The computer is back." });
    this.context.runner.wakeBy(this.dueAt());
  }

  #say(data: DataOf<"notice">): void {
    this.context.log.execute([{ type: "report", report: { type: "notice", data } }]);
  }
}
