/** Git LFS keeps a file's content apart from git's objects, which have only a short pointer to it. */
import { createHash } from "node:crypto";
import { mkdir, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { lines, run } from "./exec.ts";
import type { Git } from "./git.ts";

const LONGEST_POINTER = 1024;
const POINTER = /^version https:\/\/git-lfs\.\S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize (\d+)$/gm;

export interface LfsPointer {
  oid: string;
  size: number;
}

/** Where a repository keeps that content, from its own folder. */
export const lfsPath = (oid: string): string => `lfs/objects/${oid.slice(0, 2)}/${oid.slice(2, 4)}/${oid}`;

/** The pointers among these objects. */
export async function lfsPointersIn(git: Git, ids: string[]): Promise<LfsPointer[]> {
  if (ids.length === 0) return [];
  const described = (await lines(git, ["cat-file", "--batch-check"], ids.join("\n"))).map((line) => line.split(" "));
  const short = described.flatMap(([id = "", type, size]) =>
    type === "blob" && Number(size) <= LONGEST_POINTER ? id : [],
  );
  const contents = short.length > 0 ? await run(git, ["cat-file", "--batch=%%"], short.join("\n")) : "";
  // A pointer is a whole file. A text that quotes one has something before it.
  const pointers = [...contents.matchAll(POINTER)].filter(({ index }) =>
    /(^|\n)%\n$/.test(contents.slice(Math.max(0, index - 3), index)),
  );
  return pointers.map(([, oid = "", size]) => ({ oid, size: Number(size) }));
}

export async function storeLfsContent(gitDir: string, content: Buffer): Promise<void> {
  const path = join(gitDir, lfsPath(createHash("sha256").update(content).digest("hex")));
  await mkdir(dirname(path), { recursive: true });
  await writeFile(`${path}.new`, content);
  await rename(`${path}.new`, path);
}
