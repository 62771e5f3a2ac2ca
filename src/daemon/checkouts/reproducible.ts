import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { readlink } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import type { Git } from "../git/git.ts";
import type { PathEntry } from "../git/index-file.ts";
import { onDisk, type RawPath } from "../git/raw-path.ts";
import { writeFiles } from "../git/trees.ts";
import { withScratch } from "../shared/scratch.ts";
import { Disk } from "./disk.ts";

/**
 * The files whose exact bytes a tree can give back. Git calling a file unchanged is not enough, since a filter may drop a
 * part of it, as those for notebooks drop their results. Each entry is the tree's for that path.
 */
export async function reproducibleAmong(git: Git, tree: string, files: Required<PathEntry>[]): Promise<Set<RawPath>> {
  const algorithm = tree.length === 40 ? "sha1" : "sha256";
  const disk = new Disk(git.directory);
  const reproducible = new Set<RawPath>();
  const filtered = new Map<RawPath, string>();
  for (const { path, entry } of files) {
    const id = await blobIdOf(disk, path, algorithm);
    if (id === entry.id) reproducible.add(path);
    else if (id) filtered.set(path, id);
  }
  if (filtered.size === 0) return reproducible;
  await withScratch(async (folder) => {
    // A file that cannot be written out cannot be given back either.
    await writeFiles(git, tree, [...filtered.keys()], folder).catch(() => {});
    const written = new Disk(folder);
    for (const [path, id] of filtered) if ((await blobIdOf(written, path, algorithm)) === id) reproducible.add(path);
  });
  return reproducible;
}

/** The id that git would give the file's bytes, without any filter. */
export async function blobIdOf(disk: Disk, path: RawPath, algorithm: string): Promise<string | undefined> {
  const [file, stats] = [onDisk(disk.top, path), disk.stats(path)];
  if (!stats?.isFile() && !stats?.isSymbolicLink()) return undefined;
  const hash = createHash(algorithm).update(`blob ${stats.size}\0`);
  if (stats.isSymbolicLink()) hash.update(await readlink(file, "buffer"));
  else await pipeline(createReadStream(file), hash, { end: false });
  return hash.digest("hex");
}
