import { existsSync } from "node:fs";
import { runholdHome } from "../../client/home.ts";
import { checkGit, checkLaunchers, checkRoots, checkService } from "../../daemon/checkup.ts";
import { requireSupportedPlatform } from "../../daemon/daemon.ts";
import { companionsFolder } from "../../daemon/launchers/companions.ts";
import { loadSettings, settingsPath } from "../../daemon/settings.ts";
import type { ComputerFlags } from "../computer-flags.ts";
import { applyFlags, computerOptions } from "../computer-options.ts";
import { type LocalComputer, lastLocalComputer } from "../local/computer.ts";

export async function doctor(flags: ComputerFlags & { json?: boolean }): Promise<void> {
  requireSupportedPlatform();
  const { home, settings: saved } = await thisComputer();
  const settings = applyFlags(saved, flags);
  const { companions = companionsFolder(home), ...options } = computerOptions(settings);
  const groups = await Promise.all([
    checkService(settings.url, settings.token),
    checkRoots(options.roots),
    checkGit(process.env),
    checkLaunchers({ ...options, companions, env: process.env }),
  ]);
  const items = groups.flat();
  const width = Math.max(...items.map(({ check }) => check.length));
  const lines = items.map(({ ok, check, detail }) => `${ok ? "ok  " : "FAIL"}  ${check.padEnd(width)}  ${detail}`);
  console.log(flags.json ? JSON.stringify({ items }) : lines.join("\n"));
  if (items.some(({ ok }) => !ok)) process.exitCode = 1;
}

/** The settings that `connect` saved, or if there are none, those of the last `up`. */
async function thisComputer(): Promise<LocalComputer> {
  const home = runholdHome();
  const local = existsSync(settingsPath(home)) ? undefined : await lastLocalComputer();
  return local ?? { home, settings: await loadSettings(home) };
}
