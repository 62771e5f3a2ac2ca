import { constants, open, realpath } from "node:fs/promises";
import { basename, join, relative, resolve } from "node:path";
import type { Rulebook } from "../../domain/policy/rulebook.ts";
import { limits } from "../../wire/limits.ts";
import type { FileContent, FileMatches } from "../../wire/workspaces.ts";
import { AgentError } from "../drivers/driver.ts";
import { type Git, readablePath } from "./git.ts";
import { destinationOf, isInside } from "./paths.ts";
import { walk } from "./walk.ts";

const MOST_MATCHES = 50;

/** The files of a run's directory whose path has `query` in it, best match first. Ignored files are not searched. */
export async function findFiles(git: Git, rulebook: Rulebook, query: string): Promise<FileMatches> {
  const list = (...which: string[]): Promise<string[]> => git.fields(["ls-files", "-z", ...which]).catch(() => []);
  const [known, deleted] = await Promise.all([list("--cached", "--others", "--exclude-standard"), list("--deleted")]);
  const gone = new Set(deleted);
  const paths =
    known.length > 0
      ? [...new Set(known)].filter((path) => !gone.has(path) && !path.endsWith("/")).map(readablePath)
      : await walk(git.directory, limits.plainDirectoryFiles);

  const wanted = query.toLowerCase().replace(/^\.\//, "");
  const rank = (path: string): number => {
    const name = basename(path).toLowerCase();
    return name.startsWith(wanted) ? 0 : name.includes(wanted) ? 1 : 2;
  };
  const matches = paths
    .filter((path) => path.toLowerCase().includes(wanted))
    .map((path) => ({ path, order: rank(path) * 10_000 + path.length }))
    .sort((a, b) => a.order - b.order);

  const items: FileMatches["items"] = [];
  for (const { path } of matches) {
    if (items.length === MOST_MATCHES) return { items, more: true };
    if (!rulebook.deniesReading(join(git.directory, path))) items.push({ path });
  }
  return { items, more: known.length === 0 && paths.length > limits.plainDirectoryFiles };
}

export async function readShownFile(workdir: string, rulebook: Rulebook, asked: string): Promise<FileContent> {
  const named = resolve(workdir, asked);
  const [top, path] = [await realpath(workdir), await destinationOf(named)];
  if (!path || !isInside(top, path))
    throw new AgentError("forbidden", `${asked} is outside the run's directory, or is a link that leads out of it.`);
  // The repository's configuration may hold a token.
  if (relative(top, path).toLowerCase().split("/").includes(".git"))
    throw new AgentError("forbidden", `${asked} is one of git's own files, which are not shown.`);
  if (rulebook.deniesReading(named) || rulebook.deniesReading(path))
    throw new AgentError("forbidden", `A rule of this run's agent denies reading ${asked}.`);

  // Without `O_NONBLOCK`, opening a named pipe would wait for a writer.
  const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW).catch(({ code }) => {
    throw code === "EACCES"
      ? new AgentError("forbidden", `Runhold's user on the computer may not read ${asked}.`)
      : new AgentError("not_found", `The run's directory has no file ${asked}.`);
  });
  try {
    const stats = await file.stat();
    if (!stats.isFile()) throw new AgentError("invalid_request", `${asked} is not a file. Name a file inside it.`);
    const { buffer, bytesRead } = await file.read(Buffer.alloc(Math.min(stats.size, limits.shownFileBytes)));
    const bytes = buffer.subarray(0, bytesRead);
    const truncated = bytesRead < stats.size;
    const text = bytes.includes(0) ? undefined : new TextDecoder().decode(bytes, { stream: truncated });
    return { path: relative(top, path), bytes: stats.size, text, truncated };
  } finally {
    await file.close();
  }
}
