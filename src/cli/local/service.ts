import { fork } from "node:child_process";
import { once } from "node:events";
import { PassThrough } from "node:stream";
import { RunholdError } from "../../wire/errors.ts";
import { packageFile } from "../package-files.ts";
import type { HostReport } from "./host.ts";
import type { HostOptions } from "./miniflare.ts";

export interface LocalService {
  url: string;
  /** Resolves when the service has ended, whether or not it was asked to. */
  ended: Promise<unknown>;
  stop(): Promise<unknown>;
}

export async function startLocalService(options: HostOptions): Promise<LocalService> {
  // In a group of its own, so that Ctrl-C leaves it running while the daemon reports that it has stopped.
  const child = fork(packageFile("dist/node/local-host.js"), {
    detached: true,
    stdio: ["ignore", "ignore", "pipe", "ipc"],
  });
  // Stderr is buffered until the service is up, since workerd reports a port in use as a crash with a stack trace.
  const diagnostics = child.stderr?.pipe(new PassThrough());
  const ended = once(child, "exit");
  const stop = (): Promise<unknown> => {
    if (child.connected) child.disconnect();
    return ended;
  };
  child.send(options);
  const report = await Promise.race<HostReport>([
    once(child, "message").then(([message]) => message),
    ended.then(() => ({ error: "It ended while starting." })),
  ]);
  if (!("portTaken" in report)) diagnostics?.pipe(process.stderr);
  if ("url" in report) return { url: report.url, ended, stop };
  await stop();
  const cause = "error" in report ? report.error : `Port ${options.port} is in use. Stop what has it, or pass --port.`;
  throw new RunholdError("unreachable", `The service could not start. ${cause}`);
}
