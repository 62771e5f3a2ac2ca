import { redactEvent } from "../domain/views/redact.ts";
import type { RunEvent } from "../wire/events.ts";

/** Events that follow one another, as the JSON Lines that they are stored in, so that most readers parse nothing. */
export interface LogSlice {
  lines: Uint8Array;
  /** The `seq` of the last event, or the cursor that was asked for if there is none. */
  through: number;
}

const NEWLINE = 10;

function jsonArray({ lines }: LogSlice): string {
  return `[${new TextDecoder().decode(lines.subarray(0, -1)).replaceAll("\n", ",")}]`;
}

export function eventsIn(slice: LogSlice, seesPaths = true): RunEvent[] {
  const events: RunEvent[] = JSON.parse(jsonArray(slice));
  return seesPaths ? events : events.map(redactEvent);
}

/** A page of events as JSON, in pieces. `next` is the cursor of the page after it. */
export function* pagePieces(slice: LogSlice, seesPaths: boolean, next: string | null): Generator<string | Uint8Array> {
  const isOneEvent = slice.lines.indexOf(NEWLINE) === slice.lines.length - 1;
  yield '{"items":';
  // An event that is alone may be very large, and is passed on as the bytes that it is.
  if (seesPaths && isOneEvent) yield* ["[", slice.lines, "]"];
  else yield itemsJson(slice, seesPaths);
  yield `,"next":${JSON.stringify(next)}}`;
}

export function itemsJson(slice: LogSlice, seesPaths: boolean): string {
  return seesPaths ? jsonArray(slice) : JSON.stringify(eventsIn(slice, false));
}
