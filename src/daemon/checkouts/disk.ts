/** What is on the disk, without asking git. No link is ever followed. */
import { type BigIntStats, existsSync, lstatSync, readdirSync } from "node:fs";
import { posix } from "node:path";
import { foldersOf, onDisk, type RawPath } from "../git/raw-path.ts";

/** Nothing says what is generated outside a repository, but this folder nearly always is. */
export const PACKAGES_FOLDER = "node_modules";

export function statsOf(file: Buffer | string): BigIntStats | undefined {
  try {
    return lstatSync(file, { bigint: true, throwIfNoEntry: false });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOTDIR") return undefined;
    throw error;
  }
}

/** The same for as long as a file is only moved. */
export function identityOf(stats: BigIntStats | undefined): string | undefined {
  return stats && `${stats.ino} ${stats.size} ${stats.mtimeNs}`;
}

/** Changes with any write to the file, even one that sets its time back. */
export function stampOf(stats: BigIntStats | undefined): string | undefined {
  return stats && `${identityOf(stats)} ${stats.ctimeNs}`;
}

/** One look at a directory. It remembers what it has learnt of folders, so make a new one to look again. */
export class Disk {
  readonly #folders = new Map<RawPath, BigIntStats | undefined>();
  readonly #caches = new Map<RawPath, boolean>();

  constructor(readonly top: string) {}

  /** The file or link that stands where one of the path's folders should be. */
  obstacleTo(path: RawPath): RawPath | undefined {
    return foldersOf(path).find((folder) => this.#folder(folder)?.isDirectory() === false);
  }

  /** The folders that would have to be made for a path. */
  missingFoldersOf(path: RawPath): RawPath[] {
    const first = foldersOf(path).findIndex((folder) => !this.#folder(folder)?.isDirectory());
    return first < 0 ? [] : foldersOf(path).slice(first);
  }

  stats(path: RawPath): BigIntStats | undefined {
    return this.obstacleTo(path) === undefined ? statsOf(onDisk(this.top, path)) : undefined;
  }

  /** Undefined where there is no file or link. */
  stamp(path: RawPath): string | undefined {
    const stats = this.stats(path);
    return stats?.isDirectory() ? undefined : stampOf(stats);
  }

  isInCache(path: RawPath): boolean {
    return foldersOf(path).some((folder) => this.#isCache(folder));
  }

  /** The files and links at or under a path. Without `withCaches`, caches are passed over. */
  *filesUnder(path: RawPath, withCaches = false): Generator<RawPath> {
    const stats = this.stats(path);
    if (!stats?.isDirectory()) {
      if (stats?.isFile() || stats?.isSymbolicLink()) yield path;
      return;
    }
    if (!withCaches && this.#isCache(path)) return;
    for (const name of readdirSync(onDisk(this.top, path), "latin1"))
      yield* this.filesUnder(path ? `${path}/${name}` : name, withCaches);
  }

  #folder(folder: RawPath): BigIntStats | undefined {
    if (!this.#folders.has(folder)) this.#folders.set(folder, statsOf(onDisk(this.top, folder)));
    return this.#folders.get(folder);
  }

  #isCache(folder: RawPath): boolean {
    if (!this.#caches.has(folder)) {
      const isTagged = folder !== "" && existsSync(onDisk(this.top, `${folder}/CACHEDIR.TAG`));
      this.#caches.set(folder, isTagged || posix.basename(folder) === PACKAGES_FOLDER);
    }
    return this.#caches.get(folder) === true;
  }
}
