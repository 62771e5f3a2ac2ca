export interface WorktreeFlags {
  worktree?: boolean;
  base?: string;
  branch?: string;
}

/** Calls `start` with the worktree that the flags ask for. At a terminal its branch is named after the task. */
export async function withWorktree<T>(
  { base, branch, worktree = Boolean(base || branch) }: WorktreeFlags,
  task: string,
  start: (fields: WorktreeFlags) => Promise<T>,
): Promise<T> {
  const asked = worktree ? { worktree, base, branch } : {};
  if (!worktree || branch || !process.stdout.isTTY) return start(asked);
  const { branchFor } = await import("../domain/branch-name.ts");
  return start({ ...asked, branch: branchFor(task) });
}
