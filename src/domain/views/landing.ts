/** The words about landing and discarding that the CLI and the console share. */
import type { Unsaved } from "../../wire/workspaces.ts";

function listed(count: number, what: string, examples: string[]): string[] {
  const more = count - Math.min(examples.length, 5);
  return count === 0
    ? []
    : [`${what} (${count}): ${examples.slice(0, 5).join(", ")}${more > 0 ? ` and ${more} more` : ""}`];
}

/** A line for each kind of thing that discarding a worktree would lose. */
export function describeLosses({ files, fileCount, commits, commitCount, ignored }: Unsaved): string[] {
  return [
    ...listed(fileCount, "Files that are not committed", files),
    ...listed(commitCount, "Commits that no other branch has", commits),
    ...listed(ignored.length, "Ignored files and folders", ignored),
  ];
}

/** The prompt that hands a conflict to the agent. */
export function conflictPrompt(into: string, files: string[]): string {
  const list = files.map((file) => `- ${file}`).join("\n");
  return `This branch conflicts with ${into} in:\n${list}\n\nMerge ${into} into this branch, resolve the conflicts so that the intent of both sides is kept, and commit the merge.`;
}
