import { acpDriver } from "./acp/index.ts";
import { claudeDriver } from "./claude/index.ts";
import { codexDriver } from "./codex/index.ts";
import type { Driver, ProgramCommand } from "./driver.ts";
import { ownProgram } from "./programs.ts";

/** The one named `acp` also runs custom agents and the shell agent. */
export const drivers: Driver[] = [acpDriver, codexDriver, claudeDriver];

export const shellCommand: ProgramCommand = ownProgram("shell-agent");
