import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import type { Git } from "../git/git.ts";
import { remotesOf } from "../git/remotes.ts";

const DEEPEST = 4;
const MOST_FOLDERS = 20_000;
const NEVER_PROJECTS = new Set(["node_modules", "Library"]);

/** The nearest repository under the roots that has one of these remotes. */
export async function findClone(
  gitIn: (directory: string) => Git,
  roots: string[],
  remotes: string[],
): Promise<string | undefined> {
  const queue = remotes.length > 0 ? roots.map((path) => ({ path, depth: 0 })) : [];
  for (const { path, depth } of queue) {
    if (existsSync(join(path, ".git"))) {
      if ([...(await remotesOf(gitIn(path))).values()].some((key) => remotes.includes(key))) return path;
      if (depth > 0) continue;
    }
    if (depth === DEEPEST || queue.length > MOST_FOLDERS) continue;
    for (const entry of await readdir(path, { withFileTypes: true }).catch(() => []))
      if (entry.isDirectory() && !entry.name.startsWith(".") && !NEVER_PROJECTS.has(entry.name))
        queue.push({ path: join(path, entry.name), depth: depth + 1 });
  }
  return undefined;
}
