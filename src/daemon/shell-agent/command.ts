import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { readProcessTable } from "../process/table.ts";
import { ProcessTree } from "../process/tree.ts";

export interface CommandExit {
  exitCode: number | null;
  signal: string | null;
}

const KILL_AFTER_MS = 1000;
const QUIET_AFTER_EXIT_MS = 200;

type Write = (text: string) => Promise<void>;

/** Runs a command line to its end. A slow `write` pauses the command rather than piling up its output. */
export async function runCommand(
  command: string,
  cwd: string,
  stopped: AbortSignal,
  write: Write,
): Promise<CommandExit> {
  // One pipe for both streams keeps them in the order in which they were written.
  const child = spawn("/bin/sh", ["-c", 'exec /bin/sh -c "$0" 2>&1', command], {
    cwd,
    detached: true,
    stdio: ["ignore", "pipe", "inherit"],
  });
  await once(child, "spawn");
  const exited = once(child, "exit");
  let stopping: Promise<void> | undefined;
  const stop = (): void => {
    if (child.pid) stopping = stopTree(child.pid, exited);
  };
  if (stopped.aborted) stop();
  else stopped.addEventListener("abort", stop);
  try {
    await copyOutput(child.stdout, exited, write);
    await exited;
    await stopping;
    return { exitCode: child.exitCode, signal: child.signalCode };
  } finally {
    stopped.removeEventListener("abort", stop);
  }
}

/** A job that the command left in the background holds the pipe open, and must not hold the turn too. */
async function copyOutput(output: Readable, exited: Promise<unknown>, write: Write): Promise<void> {
  let writing = Promise.resolve();
  const onData = (text: string): void => {
    output.pause();
    writing = write(text)
      .catch(() => {})
      .then(() => void output.resume());
  };
  const ended = once(output.setEncoding("utf8").on("data", onData), "end");
  await exited;
  for (let last: unknown; last !== writing; ) {
    last = writing;
    await writing;
    await Promise.race([ended, sleep(QUIET_AFTER_EXIT_MS)]);
  }
  output.off("data", onData).resume();
}

async function stopTree(pid: number, exited: Promise<unknown>): Promise<void> {
  const tree = new ProcessTree([], pid);
  tree.refresh(await readProcessTable());
  tree.signal("SIGTERM");
  await Promise.race([exited, sleep(KILL_AFTER_MS)]);
  tree.refresh(await readProcessTable());
  tree.signal("SIGKILL");
}
