import { mkdir, readlink, rm, symlink } from "node:fs/promises";
import { join } from "node:path";
import { RunholdError } from "../../wire/errors.ts";
import { readProcessTable } from "./table.ts";

/** Lets one daemon use a home folder, and gives the function that unlocks it. A dead daemon's lock is taken over. */
export async function lockHome(home: string): Promise<() => Promise<void>> {
  await mkdir(home, { recursive: true, mode: 0o700 });
  const path = join(home, "daemon.lock");
  const table = await readProcessTable();
  const identityOf = (pid: number): string => `${pid} ${table.get(pid)?.birth}`;
  const unlock = (): Promise<void> => rm(path, { force: true });

  const holder = await readlink(path).catch(() => undefined);
  if (holder !== undefined) {
    const pid = Number.parseInt(holder, 10);
    if (holder === identityOf(pid)) throw alreadyRunning(home, ` as process ${pid}`);
    await unlock();
  }
  // The lock is a symbolic link, because that is created together with its content and cannot be read half written.
  await symlink(identityOf(process.pid), path).catch((error: NodeJS.ErrnoException) => {
    throw error.code === "EEXIST" ? alreadyRunning(home, "") : error;
  });
  return unlock;
}

function alreadyRunning(home: string, as: string): RunholdError {
  const fix = "Stop that one first, or give this one a folder of its own with RUNHOLD_HOME, or with --data for up.";
  return new RunholdError("already_exists", `Runhold is already running${as} in ${home}. ${fix}`);
}
