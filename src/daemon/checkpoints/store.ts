import { accessSync, constants, existsSync, lstatSync } from "node:fs";
import { copyFile, link, mkdir, readdir, rename, rm, stat, utimes, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { messageOf } from "../../wire/errors.ts";
import { limits } from "../../wire/limits.ts";
import { AgentError } from "../drivers/driver.ts";
import { orElse } from "../or-else.ts";
import { pinnedTo } from "../workspace/checkout.ts";
import { type Git, NO_HOOKS, onDisk, pathList, type RawPath, rawPath, unlessGitFailed } from "../workspace/git.ts";
import { SKIPPED_FOLDER } from "../workspace/walk.ts";
import type { Checkpoint, LeftOut, LeftOutReason } from "./checkpoint.ts";
import { fingerprintOf, watchNested } from "./nested.ts";
import { GITLINK, readStatus } from "./status.ts";
import type { Subject } from "./subject.ts";

const MOST_LEFT_OUT = 2000;
/** A smaller file takes a block of the disk all the same. */
const BLOCK_BYTES = 4096;

/** The path in an entry that `git ls-files --stage` prints. */
const pathOf = (entry: RawPath): RawPath => entry.slice(entry.indexOf("\t") + 1);

/**
 * One run's checkpoints, as trees in a bare repository of Runhold's own. It borrows the objects of the user's
 * repository, and has an index of its own, so that nothing is written in the user's `.git`. Use it for one thing at a time.
 */
export class CheckpointStore {
  /** Reads what is stored, and needs neither the directory nor its repository's configuration. */
  readonly objects: Git;
  /** Works on the directory, with the user's ignore rules and filters. */
  readonly directory: Git;
  /** Of file content, since the store was made. */
  storedBytes = 0;
  readonly #subject: Subject;
  readonly #index: string;
  #submodules?: Set<RawPath>;
  #lastTree?: string;

  constructor(
    readonly folder: string,
    subject: Subject,
    git: Git,
  ) {
    this.#subject = subject;
    this.#index = join(folder, "index");
    this.objects = git.at(folder).with({ variables: { GIT_DIR: folder } });
    const { top, checkout = { top, prefix: "", gitDir: folder, commonDir: folder, objectFormat: "sha1" } } = subject;
    this.directory = pinnedTo(checkout, git).with({
      variables: {
        GIT_INDEX_FILE: this.#index,
        GIT_OBJECT_DIRECTORY: join(folder, "objects"),
        GIT_OPTIONAL_LOCKS: "1",
      },
      config: {
        ...NO_HOOKS,
        "core.splitIndex": "false",
        "core.ignoreStat": "false",
        "core.safecrlf": "false",
        "index.skipHash": "true",
        "lfs.storage": join(folder, "lfs"),
      },
    });
  }

  async create(): Promise<void> {
    if (existsSync(this.folder)) return;
    const { checkout } = this.#subject;
    const draft = `${this.folder}.new`;
    await mkdir(join(draft, "info"), { recursive: true, mode: 0o700 });
    const format = `--object-format=${checkout?.objectFormat ?? "sha1"}`;
    await this.objects.at(draft).run("init", "--quiet", "--bare", "--template=", format);
    await writeFile(join(draft, "info/exclude"), `${SKIPPED_FOLDER}/\n`);
    if (checkout) {
      await writeFile(join(draft, "objects/info/alternates"), `${join(checkout.commonDir, "objects")}\n`);
      await copyIndex(join(checkout.gitDir, "index"), join(draft, "index"));
    }
    await rename(draft, this.folder);
  }

  async take(): Promise<Checkpoint> {
    await this.create();
    const { storedBytes } = this;
    try {
      return await this.#take(this.directory);
    } catch (error) {
      const unfiltered = await this.#withoutFilters();
      if (!unfiltered) throw error;
      this.storedBytes = storedBytes;
      const caveat = `Files that use a git filter are compared as they are on disk, since ${messageOf(error)}`;
      return { ...(await this.#take(unfiltered, { provisional: true })), caveat };
    }
  }

  async #take(git: Git, { provisional = false } = {}): Promise<Checkpoint> {
    const { top, excluded } = this.#subject;
    this.#submodules ??= await this.#prepareIndex(git);
    const { head, branch, changed, submodules, clones } = await readStatus(git, excluded);
    for (const path of submodules) this.#submodules.add(path);

    const leftOut: LeftOut[] = [];
    const kept = changed.filter((path) => {
      const reason = this.#admit(path);
      if (reason) leftOut.push({ path, reason, fingerprint: fingerprintOf(top, path) });
      return !reason;
    });
    if (leftOut.length > MOST_LEFT_OUT)
      throw new AgentError("checkpoint_failed", `More than ${MOST_LEFT_OUT} changed files could not be stored.`);
    const nested = watchNested(this.objects, top, [...new Set([...this.#submodules, ...clones])]);
    if (kept.length > 0) {
      this.#lastTree = undefined;
      await git.fields(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], kept);
      if (provisional) await markForRereading(git, new Set(kept));
    }
    // A sparse or partial clone lacks the files that are not checked out.
    this.#lastTree ??= await git.run("write-tree", "--missing-ok");
    return { files: this.#lastTree, head, branch, leftOut: [...leftOut, ...(await nested)] };
  }

  /** Makes the directory hold `files` in place of the last checkpoint's. Ignored files stay. */
  async checkOut(files: string): Promise<void> {
    this.#lastTree = undefined;
    await this.directory.run("update-index", "-q", "--refresh");
    await this.directory.run("read-tree", "-m", "-u", "--no-recurse-submodules", files);
  }

  /** Takes in the objects of another store. They are linked where the disk allows it, since none is ever changed. */
  async takeObjectsOf(other: string): Promise<void> {
    await this.create();
    const [from, to] = [join(other, "objects"), join(this.folder, "objects")];
    for (const path of await readdir(from, { recursive: true })) {
      if (!/^([0-9a-f]{2}|pack)\/./.test(path) || existsSync(join(to, path))) continue;
      await mkdir(dirname(join(to, path)), { recursive: true });
      await link(join(from, path), join(to, path)).catch(() => copyFile(join(from, path), join(to, path)));
    }
  }

  /** The tree `outer`, with the folder at `prefix` as `inner` has it. */
  async graft(outer: string | undefined, inner: string | undefined, prefix: string): Promise<string | undefined> {
    const [name, ...rest] = prefix.split("/");
    if (!name) return inner;
    const entriesOf = async (tree?: string): Promise<RawPath[]> =>
      tree ? this.objects.fields(["ls-tree", "-z", tree]) : [];
    const isNamed = (entry: RawPath): boolean => entry.endsWith(`\t${rawPath(name)}`);
    const folderIn = (entries: RawPath[]): string | undefined => entries.find(isNamed)?.match(/^\d+ tree (\w+)/)?.[1];
    const kept = await entriesOf(outer);
    const folder = await this.graft(folderIn(kept), folderIn(await entriesOf(inner)), rest.join("/"));
    const entries = [
      ...kept.filter((it) => !isNamed(it)),
      ...(folder ? [`040000 tree ${folder}\t${rawPath(name)}`] : []),
    ];
    return (await this.objects.stream(["mktree", "-z", "--missing"], text, pathList(entries))).trim();
  }

  /** Counts a file against the store's limit, or says why it is not to be stored. */
  #admit(path: RawPath): LeftOutReason | undefined {
    if (!path.startsWith(rawPath(this.#subject.scope))) return "outside";
    const file = onDisk(this.#subject.top, path);
    const stats = orElse(() => lstatSync(file), undefined);
    if (!stats || stats.isDirectory() || stats.isSymbolicLink()) return undefined;
    if (!stats.isFile() || orElse(() => accessSync(file, constants.R_OK), "denied")) return "unreadable";
    if (stats.size > limits.checkpointFileBytes) return "large";
    if (this.storedBytes + stats.size > limits.checkpointStoreBytes) return "store_full";
    this.storedBytes += Math.max(stats.size, BLOCK_BYTES);
    return undefined;
  }

  /** Clears the marks with which a user has git overlook a file's changes, and returns the submodules. */
  async #prepareIndex(git: Git): Promise<Set<RawPath>> {
    // A daemon that was killed may have left it.
    await rm(`${this.#index}.lock`, { force: true });
    const submodules = new Set<RawPath>();
    const overlooked: RawPath[] = [];
    for (const entry of await git.fields(["ls-files", "-z", "-v", "--stage"])) {
      const path = pathOf(entry);
      if (entry.startsWith(GITLINK, 2)) submodules.add(path);
      if (/^[hsS]/.test(entry) && existsSync(onDisk(this.#subject.top, path))) overlooked.push(path);
    }
    for (const flag of overlooked.length > 0 ? ["--no-assume-unchanged", "--no-skip-worktree"] : [])
      await git.fields(["update-index", flag, "-z", "--stdin"], overlooked);
    return submodules;
  }

  /** Undefined if no filter is configured, so that none can be why git failed. */
  async #withoutFilters(): Promise<Git | undefined> {
    const keys = await this.directory
      .lines("config", "--name-only", "--get-regexp", "^filter\\.")
      .catch(unlessGitFailed);
    if (!keys) return undefined;
    const config = Object.fromEntries(keys.map((key) => [key, ""]));
    // Without the lock, `git status` cannot refresh the entries that are marked for rereading.
    return this.directory.with({ config, variables: { GIT_OPTIONAL_LOCKS: "0" } });
  }
}

/**
 * Writes the files' index entries anew, without their sizes and times. The next checkpoint then passes these files
 * through their filters, where it would otherwise take their unfiltered content for the right one.
 */
async function markForRereading(git: Git, paths: Set<RawPath>): Promise<void> {
  const entries = await git.fields(["ls-files", "-z", "--stage"]);
  const marked = entries.filter((entry) => paths.has(pathOf(entry)));
  await git.fields(["update-index", "-z", "--index-info"], marked);
}

/** Starting from the user's index spares git from reading every file once. */
async function copyIndex(index: string, copy: string): Promise<void> {
  const stats = await stat(index).catch(() => undefined);
  if (!stats) return;
  await copyFile(index, copy);
  // The copy keeps the index's time. Git rereads only files at least that new, so a later time could hide an edit.
  const seconds = Math.floor(stats.mtimeMs / 1000);
  await utimes(copy, seconds, seconds);
}
