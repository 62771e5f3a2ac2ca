/** How `runhold upgrade` asks a running daemon to restart. A signal would end a daemon that does not expect it. */
import { rmSync, unwatchFile, watchFile, writeFileSync } from "node:fs";
import { join } from "node:path";

export function restartRequestIn(home: string): string {
  return join(home, "restart");
}

/** Calls back once the file has been written to. The returned function stops watching. */
export function onRestartRequest(home: string, requested: () => void): () => void {
  const path = restartRequestIn(home);
  try {
    writeFileSync(path, "");
  } catch {
    // On a disk that is full or read-only, `upgrade` says to restart by hand.
    return () => {};
  }
  watchFile(path, { persistent: false, interval: 1000 }, ({ size }) => size > 0 && requested());
  return () => {
    unwatchFile(path);
    rmSync(path, { force: true });
  };
}
