import { readdir } from "node:fs/promises";
import { join } from "node:path";

/** Outside a repository nothing says what is generated, so the one folder that nearly always is gets passed over. */
export const SKIPPED_FOLDER = "node_modules";

/** The files under a directory, nearest first and relative to it. It stops once it has more than `most`. */
export async function walk(directory: string, most: number, excluded: string[] = []): Promise<string[]> {
  const files: string[] = [];
  const folders = [""];
  for (const folder of folders) {
    if (files.length > most || folders.length > 10 * most) break;
    for (const entry of await readdir(join(directory, folder), { withFileTypes: true }).catch(() => [])) {
      const path = join(folder, entry.name);
      if (entry.name === ".git" || entry.name === SKIPPED_FOLDER || excluded.includes(path)) continue;
      (entry.isDirectory() ? folders : files).push(path);
    }
  }
  return files;
}
