import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, dirname } from "node:path";
import { createClient } from "../../client/api.ts";
import { runholdHome } from "../../client/home.ts";
import { nodeConnection } from "../../client/node.ts";
import { autostartFor, install, uninstall } from "../../daemon/autostart.ts";
import { HOW_TO_PAIR } from "../../daemon/checkup.ts";
import { requireSupportedPlatform, startDaemon } from "../../daemon/daemon.ts";
import { lockHome } from "../../daemon/process/lock.ts";
import { onRestartRequest } from "../../daemon/restart.ts";
import { type ComputerSettings, loadSettings, saveSettings } from "../../daemon/settings.ts";
import { ServiceUrl } from "../../wire/common.ts";
import { RunholdError } from "../../wire/errors.ts";
import type { ConnectFlags } from "../computer-flags.ts";
import { applyFlags, type ComputerOptions, computerOptions } from "../computer-options.ts";
import { parseFlag } from "../flag.ts";
import { ownCommand } from "../package-files.ts";

/** What a daemon in the background needs of this terminal's environment. The rest comes from the login shell. */
const CARRIED_OVER = /^(SHELL|NODE_EXTRA_CA_CERTS|RUNHOLD_COMPANIONS|(https?|no)_proxy)$/i;

const PAIR_WITHIN_MS = 15_000;
const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** Set by `--install`. systemd and launchd start the daemon again if it exits with a failure, and only then. */
const MANAGED = "RUNHOLD_MANAGED";
const EXIT_TO_RESTART = 75;

const log = (line: string): void => console.error(line);

export async function connect(flags: ConnectFlags): Promise<void> {
  requireSupportedPlatform();
  const home = runholdHome();
  if (flags.uninstall) {
    return log((await uninstall(autostart(home))) ? "Runhold no longer starts by itself." : "It was not installed.");
  }
  const settings = await paired(home, applyFlags(await loadSettings(home), flags), flags);
  const options = computerOptions(settings);
  if (flags.code !== undefined && !flags.json) adviseOnPath();
  if (flags.install) return runInBackground(home, settings);

  try {
    if (await stayOnline(home, options, settings, flags)) await restart();
  } catch (error) {
    // A computer that has been removed would otherwise be started again every ten seconds, for ever.
    if (!process.env[MANAGED] || !(error instanceof RunholdError && error.code === "unauthenticated")) throw error;
    log(error.message);
  }
}

/** Resolves with true if the daemon stopped in order to be restarted. */
async function stayOnline(
  home: string,
  options: ComputerOptions,
  settings: { url: string; token: string },
  flags: ConnectFlags,
): Promise<boolean> {
  const daemon = await startDaemon({ ...options, home, log, connection: nodeConnection(settings.url, settings.token) });
  let restarts = false;
  for (const signal of STOP_SIGNALS) {
    process.once(signal, () => {
      restarts = false;
      void daemon.stop();
    });
  }
  const stopWatching = onRestartRequest(home, () => {
    log("Runhold has been upgraded, and restarts once its turns have ended.");
    restarts = true;
    daemon.stopWhenIdle();
  });
  if (flags.json) console.log(JSON.stringify({ targetId: daemon.targetId }));
  else
    log(
      `"${daemon.name}" is online at ${settings.url} until you press Ctrl-C. To keep it so: runhold connect --install`,
    );
  await daemon.done.finally(stopWatching);
  return restarts;
}

/** In a terminal, this process stays as the parent of the new one, since Node 20 cannot replace itself. */
async function restart(): Promise<void> {
  if (process.env[MANAGED]) process.exit(EXIT_TO_RESTART);
  const [program = "", ...own] = ownCommand();
  // The pairing code has been used.
  const args = process.argv
    .slice(2)
    .filter((word, index, all) => !/^--code(=|$)/.test(word) && all[index - 1] !== "--code");
  const child = spawn(program, [...own, ...args], { stdio: "inherit" });
  for (const signal of STOP_SIGNALS) process.on(signal, () => child.kill(signal));
  [process.exitCode] = await once(child, "exit");
}

async function paired(
  home: string,
  settings: ComputerSettings,
  flags: ConnectFlags,
): Promise<ComputerSettings & { url: string; token: string }> {
  const asked = flags.url ?? (process.env.RUNHOLD_URL?.trim() || undefined);
  const url = asked === undefined ? settings.url : parseFlag("The address", ServiceUrl, asked);
  if (flags.code === undefined) {
    if (!url || !settings.token)
      throw new RunholdError("unauthenticated", `This computer is not paired. ${HOW_TO_PAIR}`);
    return { ...settings, url, token: settings.token };
  }
  if (!url) throw new RunholdError("invalid_request", "--code needs the service's address too. Add --url URL.");
  // A pairing code works only once, so everything that could stop the daemon is checked before the code is used.
  await requireNoDaemon(home);
  const service = createClient({ ...nodeConnection(url), timeoutMs: PAIR_WITHIN_MS });
  const saved = { ...settings, url, token: (await service.pair({ code: flags.code.trim() })).token };
  await saveSettings(home, saved);
  return saved;
}

async function requireNoDaemon(home: string): Promise<void> {
  const unlock = await lockHome(home);
  await unlock();
}

function adviseOnPath(): void {
  const directory = dirname(process.argv[1] ?? "");
  if (process.env.PATH?.split(delimiter).includes(directory)) return;
  log(`The runhold command is in ${directory}. Add that to your PATH to call it by name.`);
}

function autostart(home: string): ReturnType<typeof autostartFor> {
  const carried = Object.entries(process.env).filter(([name]) => CARRIED_OVER.test(name));
  const env = { ...Object.fromEntries(carried), RUNHOLD_HOME: home, [MANAGED]: "1" };
  return autostartFor(process.platform, [...ownCommand(), "connect"], env, home);
}

async function runInBackground(home: string, settings: ComputerSettings): Promise<void> {
  const service = autostart(home);
  if (!existsSync(service.path)) await requireNoDaemon(home);
  await saveSettings(home, settings);
  await install(service);
  log(`Runhold now runs in the background, and starts when you log in.\n${service.advice}`);
}
