import pRetry from "p-retry";
import { createClient } from "../../client/api.ts";
import type { Connection } from "../../client/socket.ts";
import { isLoopback } from "../../domain/pairing-command.ts";
import { messageOf } from "../../wire/errors.ts";
import { LINK_VERSION } from "../../wire/link.ts";
import { VERSION } from "../../wire/version.ts";
import { installedBuild, installFrom } from "./install.ts";

export interface VersionGateOptions {
  service: Connection;
  home: string;
  /** What `installedBuild` gave as this process started. */
  runningBuild: string;
  mayInstall: boolean;
  signal: AbortSignal;
  /** Another build is on the disk, and the daemon is to start again as that one. It rejects if that cannot be. */
  onUpgraded(): Promise<void>;
  log(line: string): void;
}

const ANSWER_WITHIN_MS = 15_000;
/** A daemon that cannot upgrade may wait for weeks, and must not use up the service's daily requests. */
const PATIENCE = { retries: Number.POSITIVE_INFINITY, minTimeout: 1000, maxTimeout: 5 * 60_000 };

/**
 * Keeps a daemon that is refused for its version alive. Its sockets wait, and its agents work on, until the service is
 * upgraded or this program is. It restarts only as another build than it is, so it cannot do so in a loop.
 */
export class VersionGate {
  /** The service, as the daemon is to dial it. */
  readonly connection: Connection;
  /** No version is installed twice. */
  #installed?: string;
  #opening?: Promise<void>;
  readonly #logged = new Set<string>();

  constructor(private readonly options: VersionGateOptions) {
    const { service } = options;
    this.connection = {
      ...service,
      beforeDial: async () => this.#opening,
      webSocket: (onRefused) =>
        service.webSocket?.((error) => (error.code === "upgrade_required" ? this.#close() : onRefused(error))),
    };
  }

  get isClosed(): boolean {
    return this.#opening !== undefined;
  }

  #close(): void {
    const { signal } = this.options;
    const onFailedAttempt = ({ error }: { error: Error }): void => this.#log(messageOf(error));
    this.#opening ??= pRetry(() => this.#reconcile(), { ...PATIENCE, signal, onFailedAttempt })
      // It rejects only once the daemon has stopped.
      .catch(() => {})
      .then(() => {
        this.#opening = undefined;
        this.#logged.clear();
      });
  }

  /** Resolves once the two sides agree or the daemon has stopped, and rejects with what keeps them apart. */
  async #reconcile(): Promise<void> {
    const { service, runningBuild, onUpgraded } = this.options;
    const { version, linkVersion } = await createClient({ ...service, timeoutMs: ANSWER_WITHIN_MS }).health();
    if (linkVersion === LINK_VERSION) return;
    const isReplaced = async (): Promise<boolean> => (await installedBuild()) !== runningBuild;
    if (!(await isReplaced())) {
      if (linkVersion < LINK_VERSION)
        throw new Error(`The service has version ${version}, and this is ${VERSION}. Upgrade it with: runhold deploy`);
      this.#log(`The service now has version ${version}, which refuses ${VERSION}. Agents work on.`);
      if (version !== this.#installed) await this.#install(version);
      this.#installed = version;
      if (!(await isReplaced()))
        throw new Error("The service's package is this very program. Deploy again, and run: runhold upgrade --force");
    }
    await onUpgraded();
  }

  #install(version: string): Promise<void> {
    const { service, home, mayInstall } = this.options;
    const fix = "Upgrade it with: runhold upgrade";
    if (!mayInstall) throw new Error(`This daemon does not upgrade itself (autoUpgrade). ${fix}`);
    if (!service.url.startsWith("https:") && !isLoopback(service.url))
      throw new Error(`This daemon installs nothing by itself over plain HTTP. ${fix}`);
    return installFrom(service.url, version, home);
  }

  #log(line: string): void {
    if (this.#logged.has(line)) return;
    this.#logged.add(line);
    this.options.log(line);
  }
}
