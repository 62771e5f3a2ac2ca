/** A checkpoint on its way to another computer: what no remote has, as a git pack. */
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import { messageOf } from "../../wire/errors.ts";
import type { Parcel } from "../../wire/forks.ts";
import { limits, MiB } from "../../wire/limits.ts";
import { checkpointIn } from "../checkpoints/diffs.ts";
import type { LedgerEntry } from "../checkpoints/ledger.ts";
import { AgentError } from "../drivers/driver.ts";
import { type Checkout, commitOf } from "../workspace/checkout.ts";
import { complaintOf, type Git, NO_HOOKS, readablePath } from "../workspace/git.ts";
import type { RunFolder } from "../workspace/run-folder.ts";
import { remotesOf } from "./clones.ts";

export type ParcelContent = NonNullable<Parcel["content"]>;

/** The commit that holds a checkpoint's files exists only to be packed. With these it is the same each time, and the newest. */
const WRAPPER = Object.fromEntries(
  ["AUTHOR", "COMMITTER"].flatMap((role) => [
    [`GIT_${role}_NAME`, "Runhold"],
    [`GIT_${role}_EMAIL`, "runhold@localhost"],
    [`GIT_${role}_DATE`, "2090-01-01T00:00:00Z"],
  ]),
);

export async function packParcel(run: RunFolder, entry: LedgerEntry | undefined): Promise<Parcel> {
  const turnIds = entry?.closes ?? (entry?.follows ? [entry.follows] : []);
  return contentOf(run, entry).then(
    (content) => ({ turnIds, content }),
    (error) => ({ turnIds, problem: messageOf(error) }),
  );
}

async function contentOf(run: RunFolder, entry: LedgerEntry | undefined): Promise<ParcelContent> {
  const { store, subject, prefix } = run.requireCheckpoints();
  const { files, head, branch, leftOut, caveat } = checkpointIn(entry);
  if (!subject.checkout || !head) throw new Error("The run's directory is in no git repository that has a commit.");
  if (subject.scope) throw new Error("The run's repository reaches outside its computer's roots.");
  if (caveat) throw new Error(caveat);
  const missing = leftOut.find(({ reason }) => reason !== "repository" && reason !== "unwatched");
  if (missing)
    throw new Error(
      `${readablePath(missing.path)} is too large for a checkpoint, or cannot be read. Have git ignore it.`,
    );

  const repository = run.gitIn(subject.checkout.commonDir).with({
    variables: { ...WRAPPER, GIT_OBJECT_DIRECTORY: join(store.folder, "objects") },
  });
  const wrapper = await repository.run("commit-tree", "--no-gpg-sign", "-p", head, "-m", "Checkpoint", files);
  const unpushed = [wrapper, "--not", "--remotes"];
  const tooLarge = new Error(
    `What no remote has is over ${limits.parcelBytes / MiB} MiB. Commit and push it, then send a prompt.`,
  );
  // This spares packing the whole of a repository that has no remote.
  if (Number(await repository.run("rev-list", "--objects", "--disk-usage", ...unpushed)) > 4 * limits.parcelBytes)
    throw tooLarge;
  const needs = (await repository.lines("rev-list", "--boundary", ...unpushed)).flatMap((it) =>
    it[0] === "-" ? it.slice(1) : [],
  );
  const revisions = [wrapper, ...needs.map((commit) => `^${commit}`), ""].join("\n");
  const pack = await repository.stream(["pack-objects", "--quiet", "--revs", "--thin", "--stdout"], buffer, revisions);
  if (pack.length > limits.parcelBytes) throw tooLarge;

  const { removedWorktree, worktree = removedWorktree } = run.record;
  const base = worktree ? worktree.base?.replace(/^refs\/(heads|remotes\/[^/]+)\//, "") : branch;
  const remotes = [...new Set((await remotesOf(repository)).values())];
  return { remotes, prefix, base, head, files, needs, pack: pack.toString("base64") };
}

/** Gives a clone the parcel's commits, and leaves its uncommitted files in a store at `folder`. */
export async function unpackParcel(
  clone: Git,
  checkout: Checkout,
  parcel: ParcelContent,
  folder: string,
): Promise<void> {
  await fetchNeeded(clone, parcel);
  await rm(folder, { recursive: true, force: true });
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const store = clone.at(folder).with({ config: NO_HOOKS });
  await store.run("init", "--quiet", "--bare", "--template=", `--object-format=${checkout.objectFormat}`);
  await writeFile(join(folder, "objects/info/alternates"), `${join(checkout.commonDir, "objects")}\n`);
  const inStore = store.with({ variables: { GIT_DIR: folder } });
  await inStore.stream(["unpack-objects", "-q"], text, Buffer.from(parcel.pack, "base64"));
  await inStore.run("update-ref", "refs/heads/arrived", parcel.head);
  await clone
    .with({ config: NO_HOOKS })
    .act(
      "fetch",
      "--quiet",
      "--no-tags",
      "--no-write-fetch-head",
      "--no-recurse-submodules",
      folder,
      "refs/heads/arrived",
    );
}

async function fetchNeeded(clone: Git, { needs, remotes }: ParcelContent): Promise<void> {
  const lacking = async (): Promise<string | undefined> => {
    for (const commit of needs) if (!(await commitOf(clone, commit))) return commit;
    return undefined;
  };
  const complaints: string[] = [];
  const own = [...(await remotesOf(clone))].sort(
    ([, a], [, b]) => Number(remotes.includes(b)) - Number(remotes.includes(a)),
  );
  for (const [name] of own) {
    const commit = await lacking();
    if (!commit) return;
    const fetched = await clone.tryToAct("fetch", "--quiet", "--no-recurse-submodules", "--", name);
    if (fetched.failure) complaints.push(complaintOf(`git fetch ${name}`, fetched));
    // A clone of one branch, or a shallow one, has to ask for the commit itself.
    else if (await lacking()) await clone.tryToAct("fetch", "--quiet", "--no-write-fetch-head", "--", name, ...needs);
  }
  const commit = await lacking();
  if (!commit) return;
  const cause = `The clone at ${clone.directory} lacks the commit ${commit.slice(0, 10)}, and none of its remotes gave it.`;
  throw new AgentError("no_checkpoint", [cause, ...complaints, "Fetch it there, or name another clone."].join(" "));
}
