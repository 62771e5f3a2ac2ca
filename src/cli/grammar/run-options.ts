import { type Command, Option } from "commander";
import { pairs, withComputerOption } from "./parts.ts";

/** Where and how a new run works, whether a person or an automation starts it. */
// biome-ignore format: an option's words read best on one line
export function withRunOptions(command: Command): Command {
  return withComputerOption(command)
    .option("--cwd <dir>", "the directory on the computer (default: the current one)")
    .addOption(new Option("--folder <folder>", "a saved computer and directory").conflicts(["cwd", "computer", "target"]))
    .option("--worktree", "work in a git worktree and branch of its own")
    .option("--config <option=value>", "set an option of the agent, such as its model; may be repeated", pairs)
    .option("--budget <kind=amount>", "stop it after this many tokens or seconds, or at this cost; may be repeated", pairs)
    .option("--wait-for-quota", "when the account's usage limit is hit, go on once it resets");
}
