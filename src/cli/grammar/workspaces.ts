import type { Command } from "commander";
import { actionsOf, defineRemote, listByDefault, oneOf, withComputerOption } from "./parts.ts";

const diff = actionsOf(() => import("../commands/diff.ts"));
const landing = actionsOf(() => import("../commands/land.ts"));
const trash = actionsOf(() => import("../commands/trash.ts"));
const worktrees = actionsOf(() => import("../commands/worktrees.ts"));

// biome-ignore format: a command's words and examples read best on one line
export function defineWorkspaceCommands(program: Command): void {
  defineRemote(program, "diff <run>", "show what a run has changed; it exits with 1 if the patch is not whole", "diff 3f9c", "diff 3f9c --turn last", "runhold diff 3f9c | git apply")
    .option("--turn <turn>", "only what this turn changed: its number, its id, or last")
    .option("--name-status", "list the files alone")
    .action(diff("diff"));
  defineRemote(program, "land <run>", "commit a run's work as diff last showed it, and merge it, push it or open a pull request", "land 3f9c merge", 'land 3f9c pull-request --message "Fix the login test"', "land 3f9c push --into main")
    .argument("<action>", "commit, merge, push or pull-request", oneOf("commit", "merge", "push", "pull-request"))
    .option("-m, --message <text>", "for the commit and the pull request (default: the run's title)")
    .option("--into <branch>", "the branch to merge into (default: the one that the worktree began from); with push, a branch to push after a merge")
    .option("--trust-hooks", "run the repository's hooks even though they changed while the agent worked")
    .action(landing("land"));
  defineRemote(program, "discard <run>", "close a run, and move its worktree and branch to the trash", "discard 3f9c")
    .option("-y, --yes", "do not ask first")
    .action(landing("discard"));

  const group = withComputerOption(defineRemote(program, "worktrees", "list a computer's worktrees with their sizes, and prune them", "worktrees", "worktrees prune"));
  withComputerOption(defineRemote(group, "prune", "remove those of closed and deleted runs, unless they hold work", "worktrees prune"))
    .option("--force", "remove them even so, and put their work in the trash")
    .option("-y, --yes", "do not ask first")
    .action(worktrees("prune"));
  listByDefault(group, worktrees("list"));

  const bin = withComputerOption(defineRemote(program, "trash", "list the copies of what Runhold has replaced or removed on a computer", "trash", "trash restore trash_5be1c07a92d4"));
  withComputerOption(defineRemote(bin, "restore <id>", "put an item back where it was; this also takes back a discard", "trash restore trash_5be1c07a92d4"))
    .action(trash("restore"));
  withComputerOption(defineRemote(bin, "empty", "delete all that is in it, for good", "trash empty"))
    .option("-y, --yes", "do not ask first")
    .action(trash("empty"));
  listByDefault(bin, trash("list"));
}
