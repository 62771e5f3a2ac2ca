import { join } from "shlex";
import { VERSION } from "../wire/version.ts";

/** Where a service serves the package that matches its own version. */
export const daemonPackagePath = daemonPackageOf(VERSION);

export function daemonPackageOf(version: string): string {
  return `/daemon/runhold-${version}.tgz`;
}

/** npm 12 installs a package from a URL only with this. Earlier versions ignore it. */
export const ALLOW_REMOTE = "--allow-remote=root";

/** Whether a daemon's version is before its service's. */
export function isBehind(daemon: string | null, service: string): boolean {
  return daemon !== null && daemon.localeCompare(service, "en", { numeric: true }) < 0;
}

/** Whether only the service's own computer can reach this address, as with `runhold up`. */
export function isLoopback(serviceUrl: string): boolean {
  return ["localhost", "127.0.0.1", "[::1]"].includes(new URL(serviceUrl).hostname);
}

/**
 * The line that a person pastes into a terminal to connect that computer. It installs under `~/.local`,
 * which needs no `sudo` and outlasts a change of Node version.
 */
export function pairingCommand(serviceUrl: string, code: string): string {
  const connect = `~/.local/bin/runhold connect ${join(["--url", serviceUrl, "--code", code])}`;
  return `${installCommand(serviceUrl)} && ${connect}`;
}

export function installCommand(serviceUrl: string): string {
  return `npm install --global --prefix ~/.local ${ALLOW_REMOTE} ${join([serviceUrl + daemonPackagePath])}`;
}
