import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { PACKAGES_FOLDER } from "../checkouts/disk.ts";

/** The files under a directory, nearest first and relative to it. It stops once it has more than `most`. */
export async function walk(directory: string, most: number, excluded: string[] = []): Promise<string[]> {
  const files: string[] = [];
  const folders = [""];
  for (const folder of folders) {
    if (files.length > most || folders.length > 10 * most) break;
    for (const entry of await readdir(join(directory, folder), { withFileTypes: true }).catch(() => [])) {
      const path = join(folder, entry.name);
      if (entry.name === ".git" || entry.name === PACKAGES_FOLDER || excluded.includes(path)) continue;
      (entry.isDirectory() ? folders : files).push(path);
    }
  }
  return files;
}
