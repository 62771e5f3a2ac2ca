/** Events are stored as JSON Lines, several to a row, so that they can be sent to most readers without being parsed. */
import type { RunEvent } from "../../src/wire/events.ts";
import { PART_BYTES } from "./parts.ts";

/** A character is at most three bytes in UTF-8, so this many fit in a row. A single longer event goes into `Parts`. */
const ROW_CHARACTERS = PART_BYTES / 3;
const NEWLINE = 10;

export interface Row {
  firstSeq: number;
  lastSeq: number;
  lines: Uint8Array;
}

/** One row, unless the events are too much for one. */
export function* rowsOf(events: RunEvent[]): Iterable<Row> {
  let text = "";
  let [firstSeq, lastSeq] = [0, 0];
  const row = (): Row => ({ firstSeq, lastSeq, lines: new TextEncoder().encode(text) });
  for (const event of events) {
    const line = `${JSON.stringify(event)}\n`;
    if (text && text.length + line.length > ROW_CHARACTERS) {
      yield row();
      text = "";
    }
    if (!text) firstSeq = event.seq;
    lastSeq = event.seq;
    text += line;
  }
  if (text) yield row();
}

/** The lines of the events that follow `after`, up to `through`. */
export function linesIn({ firstSeq, lastSeq, lines }: Row, after: number, through: number): Uint8Array {
  const start = skipLines(lines, 0, after + 1 - firstSeq);
  return lines.subarray(start, through < lastSeq ? skipLines(lines, start, through - after) : undefined);
}

export function* eachLine(lines: Uint8Array): Iterable<Uint8Array> {
  for (let start = 0, end = 0; start < lines.length; start = end) {
    end = skipLines(lines, start, 1);
    yield lines.subarray(start, end);
  }
}

function skipLines(lines: Uint8Array, from: number, count: number): number {
  let offset = from;
  for (let skipped = 0; skipped < count; skipped++) offset = lines.indexOf(NEWLINE, offset) + 1;
  return offset;
}
