import { Disk } from "../../checkouts/disk.ts";
import { isFileEntry } from "../../checkouts/fast-forward.ts";
import type { Locked } from "../../checkouts/lock.ts";
import { switchTo } from "../../checkouts/switch.ts";
import type { ObjectStore } from "../../git/object-store.ts";
import { type RawPath, rawPath } from "../../git/raw-path.ts";
import { type TreeChange, writeFiles } from "../../git/trees.ts";
import type { Checkpoint } from "../checkpoints/checkpoint.ts";

export interface Putting {
  runId: string;
  store: ObjectStore;
  checkpoint: Pick<Checkpoint, "files" | "modes">;
  /** The paths that are to be as the checkpoint has them. */
  changes: TreeChange[];
  /** The stamps on which the changes were decided. Without them the checkout is new, and nothing in it is worth a copy. */
  seen?: Map<RawPath, string | undefined>;
  /** The run's directory, which stays even if it ends up empty. */
  prefix?: string;
}

/** Gives a checkout some of a checkpoint's files, all or none. */
export async function putFiles(
  checkout: Locked,
  { runId, store, checkpoint, changes, seen, prefix = "" }: Putting,
): Promise<void> {
  const files = changes.filter(({ before, after }) => isFileEntry(before) || isFileEntry(after));
  if (files.length === 0) return;
  await switchTo(checkout, { runId, reason: "restore" }, async (draft) => {
    const written = files.flatMap(({ path, after }) => (isFileEntry(after) ? path : []));
    await writeFiles(store.forCheckout(checkout.top), checkpoint.files, written, draft.fresh);
    const [disk, modes] = [new Disk(checkout.top), new Map(checkpoint.modes)];
    return {
      files: files.map(({ path }) => ({
        path,
        seen: seen ? seen.get(path) : disk.stamp(path),
        isReproducible: !seen,
        mode: modes.get(path),
      })),
      keptFolder: rawPath(prefix),
    };
  });
}
