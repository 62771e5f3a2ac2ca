import type * as z from "zod";
import { accept, messageOf, type Result, RunholdError, refuse } from "./errors.ts";
import { KiB, limits, MiB } from "./limits.ts";

export const TOO_DEEP = `JSON may nest ${limits.jsonDepth} levels at most. Send a flatter value.`;

/** Looks no deeper than `depth`, so that it cannot overflow the stack itself. */
export function nestsDeeperThan(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (depth === 0) return true;
  if (Array.isArray(value)) return value.some((item) => nestsDeeperThan(item, depth - 1));
  for (const key in value) if (nestsDeeperThan((value as Record<string, unknown>)[key], depth - 1)) return true;
  return false;
}

export const TOO_MANY_VALUES = `JSON may hold ${limits.jsonValues} objects, lists and entries at most. Send less at once.`;

/** Counts without parsing, since parsing a few megabytes of `{},` would fill an isolate's memory. */
export function hasTooManyValues(text: string): boolean {
  if (text.length <= limits.jsonValues) return false;
  const mark = /["\\{[,]/g;
  let [count, inString] = [0, false];
  for (let found = mark.exec(text); found && count <= limits.jsonValues; found = mark.exec(text)) {
    if (found[0] === "\\") mark.lastIndex++;
    else if (found[0] === '"') inString = !inString;
    else if (!inString) count++;
  }
  return count > limits.jsonValues;
}

export function parseJson(text: string, maxDepth: number = limits.jsonDepth): Result<unknown> {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    return refuse("malformed_json", `This is not valid JSON: ${messageOf(error)}`);
  }
  return Number.isFinite(maxDepth) && nestsDeeperThan(value, maxDepth)
    ? refuse("invalid_request", TOO_DEEP)
    : accept(value);
}

/** One line that gives the field and the cause of each of the first few mistakes. */
export function describeIssues(error: z.core.$ZodError): string {
  return error.issues
    .slice(0, 5)
    .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message))
    .join("; ");
}

/** Plainer words than zod's for the two mistakes that people make in what they type. A schema's own come first. */
function describeLength(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.origin !== "string") return undefined;
  if (issue.code === "too_big") return `may have ${issue.maximum} characters at most`;
  return issue.code === "too_small" && issue.minimum === 1 ? "must not be empty" : undefined;
}

export function parseAs<T>(schema: z.ZodType<T>, value: unknown): Result<T> {
  const parsed = schema.safeParse(value, { error: describeLength });
  return parsed.success ? accept(parsed.data) : refuse("invalid_request", describeIssues(parsed.error));
}

/** A frame wraps values that are already at the nesting limit in a few levels of its own. */
const ENVELOPE_DEPTH = 8;

/** Parses a frame of one of Runhold's own sockets. */
export function parseFrame<T>(schema: z.ZodType<T>, frame: unknown): Result<T> {
  if (typeof frame !== "string") return refuse("invalid_request", "Frames are JSON text, not binary.");
  const json = parseJson(frame, limits.jsonDepth + ENVELOPE_DEPTH);
  return json.ok ? parseAs(schema, json.value) : json;
}

export function byteLength(text: string): number {
  // In pieces, so that a long text is not copied whole just to be measured.
  const piece = new Uint8Array(Math.min(text.length * 3, MiB));
  let bytes = 0;
  for (let at = 0; at < text.length; ) {
    const { read, written } = new TextEncoder().encodeInto(text.slice(at, at + MiB + 1), piece);
    at += read;
    bytes += written;
  }
  return bytes;
}

export function tooLarge(what: string, limit: number = limits.requestBytes): RunholdError {
  const size = limit < MiB ? `${limit / KiB} KiB` : `${limit / MiB} MiB`;
  return new RunholdError("too_large", `${what} may be ${size} at most. Send less at once.`);
}
