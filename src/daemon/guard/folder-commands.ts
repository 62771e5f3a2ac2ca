/** What a folder would make an agent run as it starts, in a form that shows when any of it has changed. */
import { createHash } from "node:crypto";
import { readFile, stat } from "node:fs/promises";
import { relative, resolve } from "node:path";
import type { FolderCommands, FolderSetting } from "../drivers/driver.ts";
import { capture } from "../process/capture.ts";
import { isInside } from "../shared/paths.ts";

export interface FolderCommand {
  /** For a person. */
  description: string;
  /** The same in every worktree of a repository. */
  fingerprint: string;
}

const LIST_WITHIN_MS = 30_000;
const SCRIPT = /\.([cm]?[jt]s|(ba|z)?sh|py|rb|pl|php|lua)$/;
const PROJECT_VARIABLE = /\$\{?\w+_PROJECT_DIR\b[^}/"]*\}?|\$\(git rev-parse --show-toplevel\)/g;

/** The settings in `directory`, and the scripts of `checkout` that they name. */
export async function commandsIn(agent: FolderCommands, directory: string, checkout: string): Promise<FolderCommand[]> {
  const command = (description: string, path: string, content: string | Buffer): FolderCommand => ({
    description,
    fingerprint: createHash("sha256")
      .update(`${relative(checkout, path)}\0`)
      .update(content)
      .digest("hex")
      .slice(0, 32),
  });
  const settings = await agent.in(directory);
  const named = new Set(settings.flatMap(({ value }) => wordsIn(value)).map((word) => resolve(directory, word)));
  const scripts = [...named].filter((path) => isInside(checkout, path));
  const found = await Promise.all([
    ...settings.map(async (it) =>
      command(describe(it), it.path, it.key ? describeValue(it) : await contentOf(it.path)),
    ),
    ...scripts.map(async (path) =>
      (await isScript(path)) ? command(`${path} is run`, path, await contentOf(path)) : [],
    ),
  ]);
  return found.flat();
}

/** The directory, and those below it in its repository that hold a name with a leading dot, as all agents' settings have. */
export async function directoriesWithSettings(cwd: string): Promise<string[]> {
  const args = ["ls-files", "-z", "-co", "--exclude-standard", "--", ":(glob)**/.*", ":(glob)**/.*/**"];
  const { stdout } = await capture({ program: "git", args, cwd }, LIST_WITHIN_MS);
  return [...new Set(stdout.split("\0").map((path) => resolve(cwd, path.replace(/(^|\/)\..*/s, ""))))];
}

function describe(setting: FolderSetting): string {
  return `${setting.path} ${setting.key ? `has ${describeValue(setting)}` : "cannot be read"}`;
}

function describeValue({ key, value }: FolderSetting): string {
  return `${key}: ${JSON.stringify(value)}`;
}

/** Whatever might be a path: each string, and each word of one, quoted or not. */
function wordsIn(value: unknown): string[] {
  if (typeof value === "object" && value) return Object.values(value).flatMap(wordsIn);
  if (typeof value !== "string") return [];
  const line = value.replace(PROJECT_VARIABLE, ".");
  const words = line.match(/("[^"]*"|'[^']*'|[^\s"';|&<>()])+/g) ?? [];
  return [line, ...words, ...line.split(/[\s;|&<>()]+/)].map((word) => word.replace(/["']/g, ""));
}

/** Other files that a command names, such as its log, change without changing what runs. */
async function isScript(path: string): Promise<boolean> {
  const stats = await stat(path).catch(() => undefined);
  return stats?.isFile() === true && (SCRIPT.test(path) || (stats.mode & 0o100) !== 0);
}

async function contentOf(path: string): Promise<Buffer | string> {
  const stats = await stat(path).catch(() => undefined);
  return stats?.isFile() ? readFile(path).catch(() => "") : "";
}
