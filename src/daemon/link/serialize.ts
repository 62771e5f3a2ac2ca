import type { Report } from "../../wire/events.ts";
import { byteLength, nestsDeeperThan } from "../../wire/json.ts";
import { KiB, limits, MiB } from "../../wire/limits.ts";

/** Leaves room for the fields that the log adds. */
const MAX_BYTES = limits.eventBytes - KiB;
const SHORTEST_CUT = 256;

export const CUT_MARK = `\n[Runhold cut this output: an event may be ${limits.eventBytes / MiB} MiB at most.]`;
const DEPTH_MARK = `[Runhold cut this value: JSON may nest ${limits.jsonDepth} levels at most.]`;

/** The JSON of a report, cut to the limits of one event. A mark shows where anything was cut. */
export function serialize(report: Report): string {
  const flat = nestsDeeperThan(report, limits.jsonDepth) ? flatten(report, limits.jsonDepth) : report;
  const whole = JSON.stringify(flat);
  if (fits(whole)) return whole;
  for (let length = MAX_BYTES - 64 * KiB; length >= SHORTEST_CUT; length >>= 1) {
    const json = JSON.stringify(flat, (_key, value) => shorten(value, length));
    if (fits(json)) return json;
  }
  const data = { severity: "warning", code: "output_cut", message: CUT_MARK.trim() } as const;
  return JSON.stringify({ type: "notice", turnId: report.turnId, data } satisfies Report);
}

function fits(json: string): boolean {
  return json.length * 3 <= MAX_BYTES || (json.length <= MAX_BYTES && byteLength(json) <= MAX_BYTES);
}

function flatten(value: unknown, depth: number): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (depth === 0) return DEPTH_MARK;
  if (Array.isArray(value)) return value.map((item) => flatten(item, depth - 1));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, flatten(item, depth - 1)]));
}

function shorten(value: unknown, length: number): unknown {
  if (typeof value === "string") return value.length > length ? headOf(value, length) + CUT_MARK : value;
  if (typeof value !== "object" || value === null) return value;
  // Half of an image is no image.
  if ("mimeType" in value && "data" in value && typeof value.data === "string" && value.data.length > length) {
    return { type: "text", text: CUT_MARK.trim() };
  }
  if (Array.isArray(value)) return value.length > length ? [...value.slice(0, length), CUT_MARK.trim()] : value;
  const entries = Object.entries(value);
  return entries.length > length ? { ...Object.fromEntries(entries.slice(0, length)), "…": CUT_MARK.trim() } : value;
}

/** The start of a text, without splitting a character. */
export function headOf(text: string, length: number): string {
  return text.slice(0, (text.codePointAt(length - 1) ?? 0) > 0xffff ? length - 1 : length);
}
