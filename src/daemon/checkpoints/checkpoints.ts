import { join } from "node:path";
import pLimit from "p-limit";
import { messageOf } from "../../wire/errors.ts";
import type { Git } from "../workspace/git.ts";
import type { Boundary, Checkpoint } from "./checkpoint.ts";
import { Ledger, type LedgerEntry } from "./ledger.ts";
import { CheckpointStore } from "./store.ts";
import type { Subject } from "./subject.ts";

type Outcome = Pick<LedgerEntry, "checkpoint" | "failure">;

/** One run's checkpoints. They are taken one at a time, in the order in which they are asked for. */
export class Checkpoints {
  readonly ledger: Ledger;
  readonly store: CheckpointStore;
  readonly #queue = pLimit(1);
  #underWay?: Promise<Outcome>;

  constructor(
    runFolder: string,
    readonly subject: Subject,
    git: Git,
  ) {
    this.ledger = new Ledger(join(runFolder, "ledger.jsonl"));
    this.store = new CheckpointStore(join(runFolder, "checkpoints.git"), subject, git);
    this.store.storedBytes = this.ledger.entries.at(-1)?.storedBytes ?? 0;
  }

  get prefix(): string {
    return this.subject.checkout?.prefix ?? "";
  }

  /** Takes a checkpoint and keeps it. A failure is kept in its place, and not thrown. */
  mark(boundary: Boundary): Promise<LedgerEntry> {
    // A turn that waited for the last checkpoint has had no chance to change a file, so that one opens it too.
    const shared = boundary.opens ? this.#underWay : undefined;
    const marked: Promise<LedgerEntry> = this.#queue(async () => {
      const { checkpoint, failure } = await (shared ?? this.#take());
      const entry = { ...boundary, checkpoint, failure, storedBytes: this.store.storedBytes };
      this.ledger.add(entry);
      if (this.#underWay === marked) this.#underWay = undefined;
      return entry;
    });
    this.#underWay = marked;
    return marked;
  }

  #take(): Promise<Outcome> {
    return this.store.take().then(
      (checkpoint) => ({ checkpoint }),
      (error) => ({ failure: messageOf(error) }),
    );
  }

  /** The directory as it is now. */
  look(): Promise<Checkpoint> {
    return this.#queue(() => this.store.take());
  }

  /** Runs `work` once the checkpoints that have been asked for are taken, and lets none be taken meanwhile. */
  exclusively<T>(work: () => T | Promise<T>): Promise<T> {
    return this.#queue(work);
  }
}
