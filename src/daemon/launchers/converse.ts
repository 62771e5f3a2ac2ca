import { homedir } from "node:os";
import { limits } from "../../wire/limits.ts";
import type { AgentProcess } from "../drivers/driver.ts";
import { readLines } from "../process/lines.ts";
import type { Supervisor } from "../process/supervisor.ts";
import type { ReadyLauncher } from "./discover.ts";
import { locate } from "./locate.ts";

/** Runs a launcher's program, outside any run, for as long as `use` takes. */
export async function converse<T>(
  supervisor: Supervisor,
  launcher: ReadyLauncher,
  use: (process: AgentProcess) => Promise<T>,
): Promise<T> {
  const { path, env } = await locate(launcher.command.program, launcher.env);
  const command = { program: path, args: launcher.command.args, env: { ...env, ...launcher.command.env } };
  const { child, end } = await supervisor.spawn(command, env.HOME ?? homedir());
  child.stderr.resume();
  const send = (line: string): Promise<void> => new Promise((sent) => child.stdin.write(`${line}\n`, () => sent()));
  const lines = readLines(child.stdout, 4 * limits.agentLineBytes, () => {});
  return use({ send, lines }).finally(() => void end());
}
