/** The life of `runhold connect`: one daemon, until it is stopped or is to be restarted. */
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { nodeConnection } from "../client/node.ts";
import { type Daemon, startDaemon } from "../daemon/daemon.ts";
import { loadSettings, type PairedSettings } from "../daemon/settings.ts";
import { messageOf } from "../wire/errors.ts";
import { computerOptions } from "./computer-options.ts";
import { installedBuild, requireStarts } from "./upgrade/install.ts";
import { STOP_SIGNALS } from "./upgrade/restart.ts";
import { VersionGate } from "./upgrade/version-gate.ts";

export interface OnlineOptions {
  home: string;
  settings: PairedSettings;
  onOnline(computer: { targetId: string; name: string }): void;
  log(line: string): void;
}

/** A queued prompt arrives moments after the turn before it ends. */
const NEXT_PROMPT_WITHIN_MS = 1000;

export async function stayOnline({ home, settings, onOnline, log }: OnlineOptions): Promise<"stopped" | "restart"> {
  const options = computerOptions(settings);
  const stopped = new AbortController();
  let ending: "stopped" | "restart" | undefined;
  let restarting: Promise<void> | undefined;

  /** A daemon stops only for a program and settings that are known to start, since nobody may be there to mend them. */
  async function requireRestartable(): Promise<void> {
    await Promise.all([requireStarts(), loadSettings(home)]).catch((error) => {
      throw new Error(`Runhold goes on as it is, since it could not start again. ${messageOf(error)}`);
    });
  }

  function restartWhenQuiet(why: string): Promise<void> {
    restarting ??= (async () => {
      log(`${why}, and restarts once its turns have ended.`);
      const daemon = await starting;
      do {
        await whenQuiet(() => isQuiet(daemon, gate), stopped.signal);
        await requireRestartable();
      } while (!isQuiet(daemon, gate));
      ending ??= "restart";
      await daemon.stop("restart");
    })().finally(() => {
      restarting = undefined;
    });
    return restarting;
  }

  async function restartSoon(why: string): Promise<void> {
    await requireRestartable();
    restartWhenQuiet(why).catch((error) => stopped.signal.aborted || log(messageOf(error)));
  }

  const gate = new VersionGate({
    service: nodeConnection(settings.url, settings.token),
    home,
    runningBuild: await installedBuild(),
    mayInstall: settings.autoUpgrade ?? true,
    signal: stopped.signal,
    onUpgraded: () => requireRestartable().then(() => restartWhenQuiet("Runhold has been upgraded")),
    log,
  });
  const starting: Promise<Daemon> = startDaemon({
    ...options,
    home,
    log,
    connection: gate.connection,
    requests: {
      async restart() {
        await restartSoon("Runhold has been upgraded");
        return {};
      },
      async reload() {
        const { roots, sandbox } = computerOptions(await loadSettings(home));
        (await starting).setReach({ roots, sandbox });
        const restarts = !isDeepStrictEqual(sandbox, options.sandbox);
        if (restarts) await restartSoon("Runhold's sandbox has been changed");
        return { restarts };
      },
    },
  });
  const daemon = await starting;
  const interrupt = (): void => {
    ending = "stopped";
    void daemon.stop();
  };
  for (const signal of STOP_SIGNALS) process.once(signal, interrupt);
  void daemon.online.then((computer) => computer && onOnline(computer));
  await daemon.done.finally(() => stopped.abort());
  return ending ?? "stopped";
}

/** While the service refuses the daemon, nobody can answer an agent or stop its command, so neither is waited for. */
function isQuiet(daemon: Daemon, gate: VersionGate): boolean {
  return daemon.agents() === "idle" || (gate.isClosed && daemon.agents() === "waiting");
}

async function whenQuiet(isQuietNow: () => boolean, signal: AbortSignal): Promise<void> {
  for (let wasQuiet = false; !wasQuiet || !isQuietNow(); ) {
    wasQuiet = isQuietNow();
    await sleep(NEXT_PROMPT_WITHIN_MS, undefined, { signal });
  }
}
