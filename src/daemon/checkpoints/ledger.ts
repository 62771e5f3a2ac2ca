import { appendFileSync, readFileSync } from "node:fs";
import * as z from "zod";
import type { FilesPoint } from "../../wire/forks.ts";
import { parseFrame } from "../../wire/json.ts";
import { orElse } from "../or-else.ts";
import { Boundary, Checkpoint } from "./checkpoint.ts";

/** It has a checkpoint, or else says why none could be taken. */
const LedgerEntry = Boundary.extend({
  checkpoint: Checkpoint.optional(),
  failure: z.string().optional(),
  storedBytes: z.number().default(0),
});
export type LedgerEntry = z.infer<typeof LedgerEntry>;

/** A run's checkpoints in the order in which they were taken, as a file of JSON lines.  */
export class Ledger {
  readonly entries: LedgerEntry[];

  constructor(private readonly file: string) {
    this.entries = orElse(() => readFileSync(file, "utf8"), "")
      .split("\n")
      .map((line) => parseFrame(LedgerEntry, line))
      .flatMap((parsed) => (parsed.ok ? [parsed.value] : []));
  }

  add(entry: LedgerEntry): void {
    this.entries.push(entry);
    // The line break goes first, so that a line which a crash left torn does not spoil this one.
    orElse(() => appendFileSync(this.file, `\n${JSON.stringify(entry)}`, { mode: 0o600 }), undefined);
  }

  /** Those that were taken since the run began. */
  get own(): LedgerEntry[] {
    return this.entries.filter(({ inherited }) => !inherited);
  }

  at({ turnId, side }: FilesPoint): LedgerEntry | undefined {
    const found = this.around(turnId)[side];
    return found ?? (side === "after" ? this.entries.find(({ follows }) => follows === turnId) : undefined);
  }

  /** The entries on either side of a turn. One that a crash cut short ends where the next entry was made. */
  around(turnId: string): { before?: LedgerEntry; after?: LedgerEntry } {
    const closing = this.entries.findLastIndex(({ closes }) => closes?.includes(turnId));
    const together = this.entries[closing]?.closes ?? [turnId];
    const opening = this.entries.findLastIndex(({ opens }) => opens !== undefined && together.includes(opens));
    // A turn that the agent began by itself has no opening.
    const before = this.entries[opening < 0 ? closing - 1 : opening];
    return { before, after: this.entries[closing < 0 && opening >= 0 ? opening + 1 : closing] };
  }
}
