import { createRequire } from "node:module";
import type { BuiltInLauncher, ProgramCommand } from "./driver.ts";

/** Runs one of the entry points that scripts/build.mjs bundles beside the CLI. */
export function ownProgram(name: string, ...args: string[]): ProgramCommand {
  return { program: process.execPath, args: [createRequire(import.meta.url).resolve(`#dist/${name}.js`), ...args] };
}

type Cli = Pick<BuiltInLauncher, "cli" | "login">;

export const codexCli: Cli = { cli: "codex", login: { statusArgs: ["login", "status"], signInCommand: "codex login" } };

export const claudeCli: Cli = {
  cli: "claude",
  login: { statusArgs: ["auth", "status"], signInCommand: "claude auth login" },
};
