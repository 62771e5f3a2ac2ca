import * as z from "zod";
import { Moment } from "../wire/common.ts";
import { RunholdError } from "../wire/errors.ts";
import { parseAs } from "../wire/json.ts";

export function parseFlag<T>(flag: string, schema: z.ZodType<T>, value: unknown): T {
  const parsed = parseAs(schema, value);
  if (!parsed.ok) throw new RunholdError("invalid_request", `${flag} "${value}": ${parsed.refusal.message}`);
  return parsed.value;
}

const TypedTime = z
  .string()
  .refine(
    (time) => Moment.safeParse(time).success || z.iso.datetime({ local: true }).safeParse(time).success,
    "must be an ISO 8601 date or time, such as 2030-01-31 or 2030-01-31T09:00",
  );

/** A time without a zone is this computer's, and a date alone is its start here. */
export function parseTime(flag: string, typed: string | undefined): string | undefined {
  if (typed === undefined) return undefined;
  const time = parseFlag(flag, TypedTime, typed.trim());
  return new Date(time.includes("T") ? time : `${time}T00:00`).toISOString();
}
