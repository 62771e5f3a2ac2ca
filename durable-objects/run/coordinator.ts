import { callRefusal, refusedCall } from "../../src/domain/run/client-calls.ts";
import type { Command } from "../../src/domain/run/commands.ts";
import { nextDeadline } from "../../src/domain/run/deadlines.ts";
import { RunLog } from "../../src/domain/run/log.ts";
import { currentAttempt, type RunState } from "../../src/domain/run/state.ts";
import { announce } from "../../src/service/changes.ts";
import type { Platform } from "../../src/service/env.ts";
import { newId, newSecret } from "../../src/service/ids.ts";
import type { Inheritance } from "../../src/service/objects.ts";
import { pack } from "../../src/service/packed.ts";
import { messageOf, type Result } from "../../src/wire/errors.ts";
import type { RunCreated, RunEvent } from "../../src/wire/events.ts";
import type { ClientCall } from "../../src/wire/link.ts";
import type { Diff, RunDiff } from "../../src/wire/runs.ts";
import { AccessLease } from "../shared/access-lease.ts";
import type { Alarm } from "./alarm.ts";
import { RETRY_MS, type RunContext } from "./context.ts";
import { Editors } from "./editors.ts";
import { briefingOf, savedParcel, saveParcel } from "./forking.ts";
import { changesListings, RunIndexer } from "./indexer.ts";
import { DaemonLink } from "./link.ts";
import { forgetLinkRequest, linkRequestSync } from "./link-request.ts";
import { LinkWatch } from "./link-watch.ts";
import { NotificationQueue } from "./notification-queue.ts";
import { Readers } from "./readers.ts";
import { SearchWriter } from "./search-writer.ts";
import { SqlLogStore } from "./store.ts";

const SEARCH_RETRY_MS = 60_000;

interface McpGrant {
  attempt: number;
  token: string;
}

/** Holds a run's log, and passes each commit on to the link, readers, editors, indexer and notifications. */
export class RunCoordinator implements RunContext {
  readonly store: SqlLogStore;
  readonly log: RunLog;
  readonly lease: AccessLease;
  readonly link: DaemonLink;
  readonly readers: Readers;
  readonly editors: Editors;
  readonly indexer: RunIndexer;
  readonly search: SearchWriter;
  readonly notifications: NotificationQueue;
  readonly syncLinkRequest: () => Promise<boolean>;
  readonly linkWatch: LinkWatch;
  #checkedAlarmAt = 0;
  /** Told of every commit, for as long as they wait for one. */
  readonly waiters = new Set<(events: RunEvent[]) => void>();

  constructor(
    readonly ctx: DurableObjectState,
    readonly platform: Platform,
    readonly alarm: Alarm,
  ) {
    this.store = new SqlLogStore(ctx.storage);
    this.log = new RunLog(this.store, {
      now: () => new Date().toISOString(),
      linked: () => this.link.connected,
      committed: (events) => this.#announce(events),
    });
    this.lease = new AccessLease(platform, () => ({ kind: "run", id: this.state().origin.id }));
    this.readers = new Readers(this);
    this.editors = new Editors(this, () => this.link.update());
    this.link = new DaemonLink(this, {
      isWatched: () => this.readers.any || this.editors.any,
      mcpToken: () => this.mcpToken() ?? this.#newMcpToken(),
      onReady: () => {
        this.linkWatch.linkReady();
        void this.editors.update();
      },
      onCall: (call) => void this.#forward(call),
      onDiff: (diff) => this.saveDiff(diff),
      onParcel: (parcel) => saveParcel(this, parcel),
      fetch: (what) => (what === "briefing" ? briefingOf(this) : savedParcel(this)),
    });
    // Editors are updated first, because only a delivery reveals that an editor has gone.
    this.notifications = new NotificationQueue(this, () =>
      this.editors.update().then(() => this.readers.anyResponsive || this.editors.any),
    );
    this.indexer = new RunIndexer(this, this.notifications);
    this.search = new SearchWriter(this);
    this.syncLinkRequest = linkRequestSync(this);
    this.linkWatch = new LinkWatch(this, {
      isConnected: () => this.link.connected,
      requestAgain: () => {
        forgetLinkRequest(this);
        return this.syncLinkRequest();
      },
    });
    if (this.indexer.isStale) void this.reindex();
  }

  /** For a run that an earlier release stored. The alarm finishes what fails here. */
  async reindex(): Promise<void> {
    const done = await Promise.all([this.indexer.index(), this.search.write()]);
    if (done.includes(false)) this.alarm.noLaterThan(Date.now() + RETRY_MS);
  }

  readonly state = (): RunState => {
    if (!this.log.state) throw new Error("The run was used before it was created");
    return this.log.state;
  };

  receive(socket: WebSocket, message: string | ArrayBuffer): void {
    this.replaceLostAlarm();
    (this.link.owns(socket) ? this.link : this.readers).receive(socket, message);
  }

  /** Cloudflare drops an alarm that fails six times, as all do once a daily allowance is spent. Any caller mends that. */
  replaceLostAlarm(): void {
    if (this.alarm.isSet || Date.now() - this.#checkedAlarmAt < RETRY_MS) return;
    this.#checkedAlarmAt = Date.now();
    const hasWork = this.indexer.isBehind || this.search.isBehind || this.notifications.any;
    this.alarm.noLaterThan(hasWork ? Date.now() : nextDeadline(this.state()));
  }

  /** The run is stored with all that it inherits, or not at all. */
  create(
    origin: RunCreated,
    commands: Command[],
    { reports, parcel, prompt }: Inheritance = { reports: [] },
  ): Result<RunState> {
    const inherited = reports.map(({ at, ...report }): Command => ({ type: "report", report, at }));
    const again: Command[] = prompt?.length ? [{ type: "prompt", turnId: newId("turn"), prompt, by: origin.by }] : [];
    if (parcel) saveParcel(this, parcel);
    return this.log.create(origin, [...inherited, ...commands, ...again]);
  }

  /** Deadlines that have passed are applied first, so that a late alarm never lets an expired question be answered. */
  execute(commands: Command[]): Result<RunState> {
    if (nextDeadline(this.state()) <= Date.now()) this.log.execute([{ type: "expire" }]);
    const result = this.log.execute(commands);
    this.dropUnusedPrompts(commands);
    return result;
  }

  /** A long prompt is stored before its command, which may then be refused or turn out to be a repeat. */
  dropUnusedPrompts(commands: Command[]): void {
    for (const command of commands) {
      if (command.type !== "prompt" || !command.storedPrompt) continue;
      const used = this.log.turn(command.turnId)?.requested?.data.storedPrompt;
      if (used?.id !== command.storedPrompt.id) this.store.prompts.remove(command.storedPrompt);
    }
  }

  #announce(events: RunEvent[]): void {
    if (!events.every(({ type }) => type === "message.delta" || type.startsWith("tool."))) this.link.update(events);
    this.readers.update();
    if (events.some((event) => this.editors.needsDelivery(event))) void this.editors.update();
    for (const waiter of this.waiters) waiter(events);
    const { prewarmed, user } = this.state().origin;
    if (prewarmed && events.some(({ type }) => type === "config.updated" || type === "commands.updated"))
      void announce(this.platform, ["runtimes"], [user]);
    if (!events.some((event) => changesListings(event) || /^(attempt|land|run)\./.test(event.type))) return;
    // The alarm is stored together with the events. If the object crashes during the work below, the alarm redoes it.
    this.alarm.noLaterThan(Math.min(Date.now() + RETRY_MS, nextDeadline(this.state())));
    void this.syncLinkRequest();
    this.indexer.indexSoon();
  }

  /** Runs when the alarm rings: applies deadlines, and retries whatever has failed or was interrupted. */
  async wake(): Promise<void> {
    this.log.execute([{ type: "expire" }]);
    this.notifications.sendDue();
    const [requested, indexed] = await Promise.all([
      this.syncLinkRequest(),
      this.indexer.index(),
      this.editors.update(),
      this.linkWatch.check(),
    ]);
    this.indexer.saveCursor();
    this.alarm.noLaterThan(nextDeadline(this.state()));
    if (!requested || !indexed) this.alarm.noLaterThan(Date.now() + RETRY_MS);
    if (!(await this.search.write())) this.alarm.noLaterThan(Date.now() + SEARCH_RETRY_MS);
  }

  /** The bearer for the MCP gateway, which ends with the attempt. It is kept beside the log, never in it. */
  mcpToken(): string | undefined {
    const grant = this.ctx.storage.kv.get<McpGrant>("mcp");
    return !this.state().closed && grant?.attempt === currentAttempt(this.state()) ? grant.token : undefined;
  }

  #newMcpToken(): string {
    const grant: McpGrant = { attempt: currentAttempt(this.state()), token: newSecret() };
    this.ctx.storage.kv.put("mcp", grant);
    return grant.token;
  }

  saveDiff(diff: Diff): void {
    this.store.parts.write("diff", pack<RunDiff>({ ...diff, takenAt: new Date().toISOString(), stale: true }));
  }

  async #forward(call: ClientCall): Promise<void> {
    const refusal = callRefusal(this.state(), call);
    const error = refusal
      ? { code: "forbidden", message: refusal }
      : await this.editors.forward(call).catch((cause) => ({ code: "client_gone", message: messageOf(cause) }));
    if (error?.code === "forbidden" && !this.state().closed)
      this.log.execute([{ type: "report", report: refusedCall(call, error.message) }]);
    if (error) this.link.reply({ type: "reply", id: call.id, error });
  }
}
