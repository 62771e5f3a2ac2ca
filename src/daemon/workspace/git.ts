import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { AgentError } from "../drivers/driver.ts";
import type { Environment } from "../launchers/environment.ts";

const TIMEOUT_MS = 2 * 60_000;

/** These would point git at another repository than the directory's own. */
const REDIRECTING = { GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_INDEX_FILE: undefined };

/** The user's own git, in one directory. It fails with `git_missing` or `git_failed`. */
export class Git {
  constructor(
    readonly directory: string,
    readonly env: Environment,
    readonly index?: string,
  ) {}

  /** The output, without its last newline. */
  async run(...args: string[]): Promise<string> {
    return (await this.stream(args, text)).replace(/\n$/, "");
  }

  /** For a command that is used as a test, where failing is not an error. */
  ask(...args: string[]): Promise<string | undefined> {
    return this.run(...args).catch((error) => {
      if (error instanceof AgentError && error.code === "git_failed") return undefined;
      throw error;
    });
  }

  async stream<T>(args: string[], read: (stdout: Readable) => Promise<T>): Promise<T> {
    const env = { ...this.env, ...REDIRECTING, GIT_INDEX_FILE: this.index, GIT_OPTIONAL_LOCKS: "0" };
    const child = spawn("git", ["-C", this.directory, "-c", "core.quotePath=false", ...args], {
      env,
      stdio: ["ignore", "pipe", "pipe"],
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const closed = once(child, "close").catch((error: NodeJS.ErrnoException) => {
      throw error.code === "ENOENT"
        ? new AgentError("git_missing", "The program git was not found on the computer. Install it there.")
        : new AgentError("git_failed", `git ${args[0]} did not finish (${error.code}).`);
    });
    const [[code], result, stderr] = await Promise.all([closed, read(child.stdout), text(child.stderr)]);
    if (code !== 0) throw new AgentError("git_failed", `git ${args[0]} failed: ${stderr.trim().slice(-1000)}`);
    return result;
  }
}
