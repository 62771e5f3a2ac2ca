import { type ChildProcess, spawn } from "node:child_process";
import type { Environment } from "./launchers/environment.ts";

/** No system goes to sleep during a shorter turn, and so no process is started for one. */
const AFTER_MS = 20_000;

/** Each holds off idle sleep until `cat` ends, which it does when the daemon closes its input or dies. */
const INHIBITORS: Partial<Record<NodeJS.Platform, string[]>> = {
  darwin: ["caffeinate", "-i", "cat"],
  linux: ["systemd-inhibit", "--what=idle", "--who=Runhold", "--why=An agent is at work", "cat"],
};

/** Keeps the computer from idle sleep, where the system offers that. A closed lid still puts it to sleep. */
export class KeepAwake {
  #timer?: NodeJS.Timeout;
  #inhibitor?: ChildProcess;

  constructor(
    private readonly env: () => Environment,
    private readonly afterMs = AFTER_MS,
  ) {}

  set(isAtWork: boolean): void {
    if (isAtWork) {
      this.#timer ??= setTimeout(() => this.#inhibit(), this.afterMs).unref();
      return;
    }
    clearTimeout(this.#timer);
    this.#inhibitor?.stdin?.end();
    [this.#timer, this.#inhibitor] = [undefined, undefined];
  }

  #inhibit(): void {
    const [program, ...args] = INHIBITORS[process.platform] ?? [];
    if (!program) return;
    this.#inhibitor = spawn(program, args, { env: this.env(), stdio: ["pipe", "ignore", "ignore"] });
    // A system without the program, such as a container, does not sleep either.
    for (const emitter of [this.#inhibitor, this.#inhibitor.stdin]) emitter?.on("error", () => {});
  }
}
