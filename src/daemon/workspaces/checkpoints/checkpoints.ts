import { existsSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { messageOf } from "../../../wire/errors.ts";
import { MiB } from "../../../wire/limits.ts";
import type { Checkout } from "../../checkouts/checkout.ts";
import { Disk, PACKAGES_FOLDER } from "../../checkouts/disk.ts";
import { commitsOnNoRemote, commitsSince, latestOf } from "../../git/branches.ts";
import { ObjectStore } from "../../git/object-store.ts";
import type { RawPath } from "../../git/raw-path.ts";
import { changesAlong, changesBetween, objectsAdded, type TreeChange } from "../../git/trees.ts";
import type { Subject, WorkspaceRecord } from "../record.ts";
import { type Boundary, type Checkpoint, changedAmong, isRepository } from "./checkpoint.ts";
import { LEDGER_FILE, Ledger, type LedgerEntry } from "./ledger.ts";
import { type Snapshot, Snapshots } from "./snapshots.ts";
import type { Withheld } from "./withheld.ts";

/** Where the store cannot link the repository's objects, it copies those of the latest unpushed commits, within these. */
const MOST_COPIED = { commits: 100, bytes: 100 * MiB };

export interface CheckpointsOptions {
  /** The run's own folder. */
  folder: string;
  checkout: Checkout;
  subject: Subject;
  withheld: Withheld;
  began: WorkspaceRecord["began"];
  /** Whether the agent of a fork that shares the worktree is at work. */
  isForkAtWork(): boolean;
}

/** What is known of the time since the last entry. */
export type Interval = Pick<LedgerEntry, "byRun" | "overlapped" | "editedElsewhere">;

type Outcome = Pick<LedgerEntry, "checkpoint" | "failure">;

/** One run's checkpoints. They are taken one at a time, in the order in which they are asked for. */
export class Checkpoints {
  readonly ledger: Ledger;
  readonly store: ObjectStore;
  readonly checkout: Checkout;
  readonly subject: Subject;
  readonly withheld: Withheld;
  /** The run's agent is at work, or has been since the last entry was asked for. */
  isAtWork = false;
  readonly #snapshots: Snapshots;
  readonly #queue = pLimit(1);
  /** The store has just been given links to all of the repository's objects. */
  #isLinked = false;
  #underWay?: Promise<Outcome>;
  #last?: Pick<Snapshot, "checkpoint"> & Partial<Snapshot>;

  constructor(private readonly options: CheckpointsOptions) {
    ({ checkout: this.checkout, subject: this.subject, withheld: this.withheld } = options);
    this.ledger = new Ledger(join(options.folder, LEDGER_FILE));
    this.store = new ObjectStore(
      join(options.folder, "checkpoints.git"),
      this.checkout.services.gitIn,
      this.checkout.repository,
    );
    this.#snapshots = new Snapshots(this.store, this.checkout, this.subject);
    this.#snapshots.storedBytes = this.ledger.entries.at(-1)?.storedBytes ?? 0;
  }

  /** Takes a checkpoint and keeps it. A failure is kept in its place, and not thrown. */
  mark(boundary: Boundary, since: Interval | Promise<Interval> = {}): Promise<LedgerEntry> {
    // A turn that waited for the last checkpoint has had no chance to change a file, so that one opens it too.
    const shared = boundary.opens ? this.#underWay : undefined;
    const marked: Promise<LedgerEntry> = this.#queue(async () => {
      const [interval, at] = [await since, Date.now()];
      const taken =
        shared ??
        this.#take(interval.byRun === true).then(
          (checkpoint) => ({ checkpoint }),
          (error) => ({ failure: messageOf(error) }),
        );
      const { checkpoint, failure }: Outcome = await taken;
      const entry = {
        ...boundary,
        ...interval,
        checkpoint,
        failure,
        at,
        storedBytes: this.#snapshots.storedBytes,
      };
      this.ledger.add(entry);
      if (this.#underWay === marked) this.#underWay = undefined;
      return entry;
    });
    this.#underWay = marked;
    return marked;
  }

  /** The directory as it is now. */
  look(): Promise<Checkpoint> {
    const { isAtWork } = this;
    return this.#queue(() => this.#take(isAtWork));
  }

  /** Resolves once the checkpoints that have been asked for are taken. */
  settled(): Promise<void> {
    return this.#queue(() => {});
  }

  /** With a copy of its source's checkpoints, a fork can show and fork its inherited turns after the source is deleted. */
  async inherit(source: Checkpoints, entries: LedgerEntry[]): Promise<void> {
    await this.#createStore();
    await source.#queue(() => this.store.takeObjectsOf(source.store));
    if (this.ledger.entries.length > 0) return;
    await this.withheld.inherit(source.withheld);
    // All that was done in a worktree is in the diff of each run that shares it.
    const isSameWork = source.checkout === this.checkout && this.checkout.worktree !== undefined;
    for (const entry of entries)
      this.ledger.add({ ...entry, inherited: entry.inherited || !isSameWork, storedBytes: 0 });
  }

  async #createStore(): Promise<void> {
    if (existsSync(this.store.folder)) return;
    await this.store.create(`${PACKAGES_FOLDER}/`);
    this.#isLinked = this.store.linkRepository();
  }

  async #take(byRun: boolean): Promise<Checkpoint> {
    const byAgent = byRun || this.options.isForkAtWork();
    await this.#createStore();
    const snapshot = await this.#snapshots.take();
    const { checkpoint, ignored, tracked } = snapshot;
    const earlier = this.#last?.checkpoint ?? this.ledger.own.findLast((entry) => entry.checkpoint)?.checkpoint;
    const { withheld, ledger } = this;
    if (withheld.isNew) withheld.creditToAgent(await this.#earlierWork(checkpoint));
    const [changes] = await Promise.all([
      this.#changes(withheld.isNew ? undefined : earlier, checkpoint),
      this.#own(earlier, checkpoint),
    ]);
    const wasAtWork = (time: number): boolean => ledger.wasAtWork(time);
    const hasNewIndex = tracked !== this.#last?.tracked;
    await withheld.note({
      disk: new Disk(this.checkout.top),
      byAgent,
      wasAtWork,
      changes,
      ignored,
      tracked,
      hasNewIndex,
    });
    this.#last = snapshot;
    return checkpoint;
  }

  async #changes(before: Checkpoint | undefined, after: Checkpoint): Promise<TreeChange[]> {
    const stored = await changesBetween(this.store.objects, before ? before.files : after.head, after.files);
    const unstored = changedAmong(before?.unstored ?? [], after.unstored).filter(
      (it) => after.unstored.includes(it) && !isRepository(it),
    );
    return [
      ...stored,
      ...unstored.map(({ path, fingerprint }) => ({ path, after: { mode: "", id: `${fingerprint} ${path}` } })),
    ];
  }

  /** Git stores nothing that it can borrow, and the user's repository may prune what it has lent. */
  async #own(before: Checkpoint | undefined, { head, files }: Checkpoint): Promise<void> {
    const { store } = this;
    if (!this.checkout.repository || (!before && this.#isLinked)) return;
    const ids = files === before?.files ? [] : await objectsAdded(store.objects, before ? before.files : head, files);
    if (head && head !== before?.head) {
      const range = latestOf(
        MOST_COPIED.commits,
        before?.head ? commitsSince(before.head, head) : commitsOnNoRemote(head),
      );
      const fits = await store.bytesIn(range).then(
        (bytes) => bytes <= MOST_COPIED.bytes,
        () => false,
      );
      if (fits) ids.push(...(await store.objectsIn(range)));
    }
    if (ids.length > 0) await store.own(ids);
  }

  /** What the agent had changed before the run knew whose each file is, as in a run that an earlier release began. */
  async #earlierWork({ head, files }: Checkpoint): Promise<RawPath[]> {
    const { began } = this.options;
    const { objects } = this.store;
    const start = this.checkout.worktree && began ? head : began?.baseline;
    const turns = this.ledger.entries.flatMap(({ byRun, checkpoint }, index): [string, string][] => {
      const before = this.ledger.entries[index - 1]?.checkpoint;
      return byRun && before && checkpoint ? [[before.files, checkpoint.files]] : [];
    });
    const changes = await Promise.all([
      start ? changesBetween(objects, start, files) : [],
      changesAlong(objects, turns),
    ]).catch(() => []);
    return changes.flat(2).map(({ path }) => path);
  }
}
