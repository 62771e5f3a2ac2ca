import { createHash } from "node:crypto";
import { lstatSync } from "node:fs";
import { join } from "node:path";
import { filesOfNested } from "../../git/ignore.ts";
import type { ObjectStore } from "../../git/object-store.ts";
import { onDisk, type RawPath, readablePath } from "../../git/raw-path.ts";
import { orElse } from "../../shared/or-else.ts";
import type { Unstored } from "./checkpoint.ts";

/** In all the repositories inside one checkpoint. Each file costs a call to the disk. */
const MOST_WATCHED_FILES = 30_000;

export function fingerprintOf(top: string, path: RawPath): string {
  const stats = orElse(() => lstatSync(onDisk(top, path)), undefined);
  return stats ? `${stats.size} ${stats.mtimeMs}` : "absent";
}

/** Notes the state of submodules and nested clones, whose files a git tree cannot hold. */
export async function watchNested(store: ObjectStore, top: string, repositories: RawPath[]): Promise<Unstored[]> {
  const watched: Unstored[] = [];
  const queue = [...repositories];
  let room = MOST_WATCHED_FILES;
  for (const path of queue) {
    const files = room > 0 ? await filesIn(store, join(top, readablePath(path))) : undefined;
    room -= files?.length ?? 0;
    if (!files || room < 0) {
      watched.push({ path, reason: "unwatched", fingerprint: "" });
      continue;
    }
    const digest = createHash("sha256");
    for (const file of files) {
      if (file.endsWith("/")) queue.push(`${path}/${file.slice(0, -1)}`);
      else digest.update(`${file} ${fingerprintOf(top, `${path}/${file}`)}\0`);
    }
    if (files.length > 0) watched.push({ path, reason: "repository", fingerprint: digest.digest("base64") });
  }
  return watched;
}

async function filesIn(store: ObjectStore, directory: string): Promise<RawPath[] | undefined> {
  if (!orElse(() => lstatSync(directory).isDirectory(), false)) return [];
  return filesOfNested(store.objects, store.folder, directory).catch(() => undefined);
}
