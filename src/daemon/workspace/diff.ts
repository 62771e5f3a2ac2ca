import { copyFile, mkdtemp, rm, stat, utimes } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { Readable } from "node:stream";
import { limits } from "../../wire/limits.ts";
import type { Diff, DiffFile } from "../../wire/runs.ts";
import { readLines } from "../process/lines.ts";
import { Git } from "./git.ts";

type Patch = Pick<DiffFile, "patch" | "binary" | "omitted">;

const MOST_FILES = 20_000;
const STATUSES: Record<string, DiffFile["status"]> = { A: "added", D: "deleted", R: "renamed" };

/** Stores the directory as it stands, new files included, as a git tree. It works on a copy of the user's index. */
export async function snapshot(git: Git): Promise<string> {
  const index = resolve(git.directory, await git.run("rev-parse", "--git-path", "index"));
  const scratch = await mkdtemp(join(tmpdir(), "runhold-index-"));
  try {
    const copy = join(scratch, "index");
    const stats = await stat(index).catch(() => undefined);
    if (stats) {
      await copyFile(index, copy);
      // The copy keeps the index's time. Git rereads only files at least that new, so a later time could hide an edit.
      const seconds = Math.floor(stats.mtimeMs / 1000);
      await utimes(copy, seconds, seconds);
    }
    const apart = new Git(git.directory, git.env, copy);
    // It fails if it had to skip something, such as a nested repository without commits, but adds all the rest.
    await apart.ask("add", "--all", "--ignore-errors", "--", ".");
    return await apart.run("write-tree");
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** What differs between two trees under the directory, with paths relative to it. */
export async function diffTrees(git: Git, before: string, after: string): Promise<Diff> {
  if (before === after) return { files: [] };
  const compare = (...format: string[]): string[] => ["diff-tree", "-r", "-M", "--relative", ...format, before, after];
  const [listing, patches] = await Promise.all([
    git.run(...compare("--name-status", "-z")),
    git.stream(compare("--patch"), readPatches),
  ]);
  const fields = listing.split("\0").reverse();
  const files: DiffFile[] = [];
  while (fields.length > 1 && files.length < MOST_FILES) {
    const status = STATUSES[fields.pop()?.[0] ?? ""] ?? "modified";
    const oldPath = status === "renamed" ? fields.pop() : undefined;
    files.push({ path: fields.pop() ?? "", status, oldPath, patch: "", ...patches[files.length] });
  }
  return { files };
}

/** One patch for each file, in the order of the listing. A patch that would pass the limit is left out. */
async function readPatches(stdout: Readable): Promise<Patch[]> {
  const patches: Patch[] = [];
  let current: Patch = { patch: "" };
  let header = "";
  let size = 0;
  let room: number = limits.diffBytes;
  const omit = (): void => void Object.assign(current, { patch: "", omitted: true });

  for await (const lines of readLines(stdout, limits.diffBytes, omit)) {
    for (const line of lines) {
      // A file that became a link, or the reverse, has the same header twice.
      if (line.startsWith("diff --git ") && line !== header) {
        if (!current.omitted) room -= size;
        [current, header, size] = [{ patch: "" }, line, 0];
        patches.push(current);
      }
      if (line.startsWith("Binary files ")) current.binary = true;
      if (current.omitted) continue;
      size += Buffer.byteLength(JSON.stringify(line));
      if (size > room) omit();
      else current.patch += `${line}\n`;
    }
  }
  return patches;
}
