import { createRequire } from "node:module";
import type { ProgramCommand } from "./driver.ts";

/** Runs one of the entry points that scripts/build.mjs bundles beside the CLI. */
export function ownProgram(name: string, ...args: string[]): ProgramCommand {
  return { program: process.execPath, args: [createRequire(import.meta.url).resolve(`#dist/${name}.js`), ...args] };
}
