import { createRequire } from "node:module";
import type { ProgramCommand } from "./driver.ts";

/** Homebrew's Node reports a path with its version, which an upgrade removes. The link under `opt` lasts. */
export const nodePath = process.execPath.replace(/\/Cellar\/(node[^/]*)\/[^/]+\//, "/opt/$1/");

/** Runs one of the entry points that scripts/build.mjs bundles beside the CLI. */
export function ownProgram(name: string, ...args: string[]): ProgramCommand {
  return { program: nodePath, args: [createRequire(import.meta.url).resolve(`#dist/${name}.js`), ...args] };
}
