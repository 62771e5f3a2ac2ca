import { readdirSync, readFileSync } from "node:fs";
import type * as z from "zod";
import { parseFrame } from "../../wire/json.ts";
import { orElse } from "./or-else.ts";

/** Reads a JSON file that the daemon wrote. Undefined if it is missing or damaged. */
export function readRecord<T>(file: string, schema: z.ZodType<T>): T | undefined {
  const parsed = parseFrame(
    schema,
    orElse(() => readFileSync(file, "utf8"), ""),
  );
  return parsed.ok ? parsed.value : undefined;
}

/** Nothing, if the folder has yet to be made. */
export function namesIn(folder: string): string[] {
  return orElse(() => readdirSync(folder), []);
}
