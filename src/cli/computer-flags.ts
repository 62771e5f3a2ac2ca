import type { Command } from "commander";
import { repeated } from "./grammar/parts.ts";

/** The flags that say what a computer offers. `connect`, `up` and `doctor` share them. */
export interface ComputerFlags {
  root?: string[];
  removeRoot?: string[];
  agent?: string[];
  shell?: boolean;
  sandbox?: boolean;
  maxAgents?: string;
  idleSeconds?: string;
}

export interface ConnectFlags extends ComputerFlags {
  url?: string;
  code?: string;
  install?: boolean;
  uninstall?: boolean;
  json?: boolean;
}

export function withComputerFlags(command: Command): Command {
  return command
    .option(
      "--root <dir>",
      "add a directory that runs may start under, and save it; may be repeated (default: home)",
      repeated,
    )
    .option("--remove-root <dir>", "remove a saved root; may be repeated", repeated)
    .option("--agent <name=command>", "offer an ACP agent of your own; may be repeated", repeated)
    .option("--shell", "offer the shell agent, which runs each prompt as a command")
    .option("--no-shell", "do not offer the shell agent")
    .option("--sandbox", "confine agents, so that they write only in their run's directory, until --no-sandbox (Linux)")
    .option("--no-sandbox", "do not confine agents, until --sandbox")
    .option("--max-agents <n>", "run this many agents at once, and queue further runs (default: 64)")
    .option("--idle-seconds <n>", "stop an agent that has been idle this long (default: 1800)");
}

export function withConnectFlags(command: Command): Command {
  return withComputerFlags(
    command
      .option("--url <url>", "the service's address")
      .option("--code <code>", "pair with this code, and save the other flags"),
  )
    .option("--install", "save the flags, and keep running in the background across logins")
    .option("--uninstall", "undo --install")
    .option("--json", 'once online, print {"targetId"}');
}
