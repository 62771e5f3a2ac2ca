import { Report } from "../../wire/events.ts";
import { parseJson } from "../../wire/json.ts";

/**
 * One attempt's reports, kept until the service has stored them. A record is the JSON of one or more reports, joined by
 * commas, and has a position. No method throws: a disk that fails shows in `writeFailure` and `isDamaged`.
 */
export interface Spool {
  readonly attempt: number;
  /** The position of the first record that is still held. */
  readonly start: number;
  readonly end: number;
  /** The size of the records that are held. */
  readonly bytes: number;
  /** Set while the disk takes no writes. New records are then held in memory, and written once it does. */
  readonly writeFailure: string | undefined;
  /** A record that was written could not be read back. */
  readonly isDamaged: boolean;
  /** Unless there is a `writeFailure`, the record outlives the daemon once this returns. */
  append(record: string): void;
  /** Whether what was appended now outlives a power cut too. */
  sync(): Promise<boolean>;
  /**
   * Reads on from `from`, no further than `limit`, as much as fits in `maxBytes` and at least one position.
   * A damaged stretch is read as one record, with a notice of the loss.
   */
  read(from: number, limit: number, maxBytes: number): { records: string[]; to: number };
  /** Lets go of everything before `position`. */
  trim(position: number): void;
  close(): void;
  remove(): void;
}

export function lastReportOf(spool: Spool): Report | undefined {
  if (spool.end === spool.start) return undefined;
  const record = parseJson(`[${spool.read(spool.end - 1, spool.end, 0).records}]`, Number.POSITIVE_INFINITY);
  return record.ok && Array.isArray(record.value) ? Report.safeParse(record.value.at(-1)).data : undefined;
}
