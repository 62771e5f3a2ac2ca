/** The words about a computer's trash that the CLI and the console share. */
import type { RestoredFromTrash, TrashItem, TrashReason } from "../../wire/trash.ts";
import { plural } from "../plural.ts";

export const TRASH_REASONS: Record<TrashReason, string> = {
  restore: "Replaced by a restore",
  merge: "Replaced by a merge",
  close: "Left in a closed worktree",
  discard: "Discarded",
  trash_restore: "Replaced from the trash",
};

export function describeContents({ files, fileCount, commitCount }: TrashItem): string {
  const named = files.slice(0, 3);
  const parts = [
    ...named,
    fileCount > named.length && plural(fileCount - named.length, "more file"),
    commitCount > 0 && plural(commitCount, "commit"),
  ];
  return parts.filter(Boolean).join(", ") || "deletions";
}

export function describeRestored({ item, worktree, replaced }: RestoredFromTrash): string {
  if (worktree) {
    const next =
      worktree.runIds.length > 0
        ? "Its run stays closed, and can be landed or forked."
        : "Its run has been deleted, so use git there.";
    return `The worktree is back at ${item.directory}${worktree.branch ? `, on the branch ${worktree.branch}` : ""}. ${next}`;
  }
  const back = `Put ${plural(item.fileCount, "file")} back in ${item.directory}.`;
  return replaced ? `${back} What was there is now in the trash, as ${replaced}.` : back;
}
