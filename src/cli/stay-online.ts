/** The life of `runhold connect`: one daemon, until it is stopped or is to be restarted. */
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { nodeConnection } from "../client/node.ts";
import { type Daemon, startDaemon } from "../daemon/daemon.ts";
import { loadSettings, type PairedSettings } from "../daemon/settings.ts";
import { computerOptions } from "./computer-options.ts";
import { installedBuild } from "./upgrade/install.ts";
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
  let isInterrupted = false;
  let restarting: Promise<void> | undefined;

  function restartSoon(why: string): void {
    if (restarting) return;
    log(`${why}, and restarts once its turns have ended.`);
    restarting = starting
      .then((daemon) => whenQuiet(daemon, gate, stopped.signal).then(() => daemon.stop("restart")))
      // It has been stopped meanwhile.
      .catch(() => {});
  }

  const gate = new VersionGate({
    service: nodeConnection(settings.url, settings.token),
    home,
    runningBuild: await installedBuild(),
    mayInstall: settings.autoUpgrade ?? true,
    signal: stopped.signal,
    onUpgraded: () => restartSoon("Runhold has been upgraded"),
    log,
  });
  const starting: Promise<Daemon> = startDaemon({
    ...options,
    home,
    log,
    connection: gate.connection,
    requests: {
      async restart() {
        restartSoon("Runhold has been upgraded");
        return {};
      },
      async reload() {
        const { roots, sandbox } = computerOptions(await loadSettings(home));
        (await starting).setRoots(roots);
        const restarts = !isDeepStrictEqual(sandbox, options.sandbox);
        if (restarts) restartSoon("Runhold's sandbox has been changed");
        return { restarts };
      },
    },
  });
  const daemon = await starting;
  const interrupt = (): void => {
    isInterrupted = true;
    void daemon.stop();
  };
  for (const signal of STOP_SIGNALS) process.once(signal, interrupt);
  void daemon.online.then((computer) => computer && onOnline(computer));
  await daemon.done.finally(() => stopped.abort());
  return restarting && !isInterrupted ? "restart" : "stopped";
}

/** While the service refuses the daemon, nobody can answer an agent or stop its command, so neither is waited for. */
async function whenQuiet(daemon: Daemon, gate: VersionGate, signal: AbortSignal): Promise<void> {
  const isQuiet = (): boolean => daemon.agents() === "idle" || (gate.isClosed && daemon.agents() === "waiting");
  for (let wasQuiet = false; !wasQuiet || !isQuiet(); ) {
    wasQuiet = isQuiet();
    await sleep(NEXT_PROMPT_WITHIN_MS, undefined, { signal });
  }
}
