import { isUtf8 } from "node:buffer";
import { posix } from "node:path";
import type { Readable } from "node:stream";
import { limits, MiB } from "../../wire/limits.ts";
import type { Diff, DiffFile } from "../../wire/runs.ts";
import { readLines } from "../process/lines.ts";
import { type Git, type RawPath, readablePath } from "../workspace/git.ts";
import type { Checkpoint, LeftOut, LeftOutReason } from "./checkpoint.ts";

type Patch = Pick<DiffFile, "patch" | "patchBase64" | "binary" | "omitted">;

const MOST_NAMED = 50;
const STATUSES: Record<string, DiffFile["status"]> = { A: "added", D: "deleted", R: "renamed" };

const WHY_LEFT_OUT: Record<LeftOutReason, (path: string) => string> = {
  large: (path) => `${path} has changed, and is not shown because it is over ${limits.checkpointFileBytes / MiB} MiB.`,
  store_full: (path) => `${path} has changed, and is not shown because the run's checkpoints have reached their limit.`,
  unreadable: (path) => `${path} has changed, and Runhold cannot read it.`,
  repository: (path) => `${path} is a repository of its own, and the files that have changed inside it are not shown.`,
  unwatched: (path) => `${path} is a repository of its own with too many files to watch, and may have changed.`,
  outside: () => "Files of the repository that are outside this computer's roots have changed, and are not shown.",
};

export interface Comparison {
  before: Pick<Checkpoint, "files" | "leftOut" | "caveat">;
  after: Checkpoint;
  /** The run's directory within the trees. A file's `path` is relative to it, and its patch to the top, as `git apply` wants. */
  prefix: string;
  /** Only this part of the trees is compared. */
  scope: string;
}

export async function compare(git: Git, comparison: Comparison): Promise<Diff> {
  const { before, after, prefix, scope } = comparison;
  const shown = (path: RawPath): string => posix.relative(`/${prefix}`, `/${readablePath(path)}`);
  const diffTree = (...format: string[]): string[] => [
    ...["diff-tree", "-r", "-M", ...format, before.files, after.files],
    ...(scope ? ["--", `:(literal)${scope}`] : []),
  ];
  const listed = before.files === after.files ? [] : filesIn(await git.fields(diffTree("--name-status", "-z")), shown);

  // Changes to files that were there come first, so that no number of new files can crowd them out.
  const room = { files: limits.diffFiles, bytes: limits.diffBytes };
  const included = new Set<DiffFile>();
  for (const filter of ["a", "A"]) {
    const group = listed.filter(({ status }) => (status === "added") === (filter === "A"));
    if (group.length === 0) continue;
    const format = diffTree("--patch", "--binary", `--diff-filter=${filter}`);
    const patches = await git.stream(format, (stdout) => readPatches(stdout, room));
    for (const [index, file] of group.slice(0, patches.length).entries())
      included.add(Object.assign(file, patches[index]));
  }

  const files = listed.filter((file) => included.has(file));
  const omitted = files.filter((file) => file.omitted).length;
  const unlisted = listed.length - files.length;
  const incomplete = [
    unlisted > 0 && `${unlisted} more files have changed. A diff lists ${limits.diffFiles} at most.`,
    omitted > 0 && `The patches of ${omitted} of these files are left out. A diff holds ${limits.diffBytes / MiB} MiB.`,
    ...describeLeftOut(changedAmong(before.leftOut, after.leftOut), shown),
    after.caveat ?? before.caveat,
  ];
  return { files, incomplete: incomplete.filter((text) => typeof text === "string") };
}

function filesIn(listing: RawPath[], shown: (path: RawPath) => string): DiffFile[] {
  const fields = listing.toReversed();
  const files: DiffFile[] = [];
  while (fields.length > 1) {
    const status = STATUSES[fields.pop()?.[0] ?? ""] ?? "modified";
    const oldPath = status === "renamed" ? shown(fields.pop() ?? "") : undefined;
    files.push({ path: shown(fields.pop() ?? ""), status, oldPath, patch: "" });
  }
  return files;
}

/** What may differ between two checkpoints, although their trees do not show it. */
export function changedAmong(before: LeftOut[], after: LeftOut[]): LeftOut[] {
  const keyOf = ({ path, fingerprint }: LeftOut): string => `${fingerprint} ${path}`;
  const [earlier, later] = [new Set(before.map(keyOf)), new Set(after.map(keyOf))];
  return [...before, ...after].filter(
    (it) => it.reason === "unwatched" || !earlier.has(keyOf(it)) || !later.has(keyOf(it)),
  );
}

function describeLeftOut(changed: LeftOut[], shown: (path: RawPath) => string): string[] {
  const sentences = [...new Set(changed.map(({ path, reason }) => WHY_LEFT_OUT[reason](shown(path))))];
  const more = sentences.splice(MOST_NAMED).length;
  return more > 0 ? [...sentences, `${more} more files have changed that are not shown.`] : sentences;
}

/** One patch for each file, in the order of the listing, for as long as there is room. */
async function readPatches(stdout: Readable, room: { files: number; bytes: number }): Promise<Patch[]> {
  const patches: Patch[] = [];
  let current: { header: string; text: string; binary?: true; omitted?: true } | undefined;
  const omit = (): void => void (current && Object.assign(current, { text: "", omitted: true }));
  const finish = (): void => {
    if (!current || room.files <= 0) return;
    const patch = encode(Buffer.from(current.text, "latin1"));
    const size = Buffer.byteLength(JSON.stringify(patch));
    const fits = !current.omitted && size <= room.bytes;
    patches.push({ binary: current.binary, ...(fits ? patch : { patch: "", omitted: true }) });
    room.files--;
    if (fits) room.bytes -= size;
  };

  for await (const lines of readLines(stdout, limits.diffBytes, omit, "latin1")) {
    for (const line of lines) {
      // A file that became a link, or the reverse, has the same header twice.
      if (line.startsWith("diff --git ") && line !== current?.header) {
        finish();
        current = { header: line, text: "" };
      }
      if (current && line === "GIT binary patch") current.binary = true;
      if (current && !current.omitted) current.text += `${line}\n`;
      if (current && current.text.length > room.bytes) omit();
    }
  }
  finish();
  return patches;
}

function encode(bytes: Buffer): Patch {
  return { patch: bytes.toString(), patchBase64: isUtf8(bytes) ? undefined : bytes.toString("base64") };
}
