/** Starts `connect` again, as the program that is now on the disk. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { ownCommand } from "../package-files.ts";

export const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** Set by `--install`. systemd and launchd start the daemon again if it exits with a failure, and only then. */
export const MANAGED = "RUNHOLD_MANAGED";
const HAS_PARENT = "RUNHOLD_RESTARTED";
const EXIT_TO_RESTART = 75;

/** Node 20 cannot replace itself, so without a service manager the first process stays, as the parent of each next one. */
export async function restart(args: string[]): Promise<void> {
  if (process.env[MANAGED] || process.env[HAS_PARENT]) process.exit(EXIT_TO_RESTART);
  const [program = "", ...own] = ownCommand();
  let code: number | null = EXIT_TO_RESTART;
  while (code === EXIT_TO_RESTART) {
    const child = spawn(program, [...own, ...args], { stdio: "inherit", env: { ...process.env, [HAS_PARENT]: "1" } });
    const forward = (signal: NodeJS.Signals): void => void child.kill(signal);
    for (const signal of STOP_SIGNALS) process.on(signal, forward);
    [code] = await once(child, "exit");
    for (const signal of STOP_SIGNALS) process.off(signal, forward);
  }
  process.exitCode = code ?? 1;
}
