import type * as z from "zod";
import { accept, messageOf, type Result, RunholdError, refuse } from "./errors.ts";
import { limits, MiB } from "./limits.ts";

export const TOO_DEEP = `JSON may nest ${limits.jsonDepth} levels at most. Send a flatter value.`;

/** Looks no deeper than `depth`, so that it cannot overflow the stack itself. */
export function nestsDeeperThan(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth === 0 || Object.values(value).some((child) => nestsDeeperThan(child, depth - 1));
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

export function parseAs<T>(schema: z.ZodType<T>, value: unknown): Result<T> {
  const parsed = schema.safeParse(value);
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
  return new TextEncoder().encode(text).length;
}

export function tooLarge(what: string): RunholdError {
  return new RunholdError("too_large", `${what} may be ${limits.requestBytes / MiB} MiB at most. Send less at once.`);
}
