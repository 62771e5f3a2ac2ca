import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const bin = join(root, "dist/node/runhold.js");

export const tempDir = () => realpathSync(mkdtempSync(join(tmpdir(), "runhold-test-")));

/** Nothing of the developer's own: no login, no settings, and no agent on the PATH. */
export function bareEnv(home: string): Record<string, string> {
  return {
    HOME: home,
    RUNHOLD_HOME: join(home, "runhold"),
    PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
    SHELL: "/bin/sh",
  };
}

/** A `runhold` command that is running. */
export class Runhold {
  readonly child: ChildProcessWithoutNullStreams;
  readonly exited: Promise<number | null>;
  stdout = "";
  stderr = "";

  constructor(args: string[], env: Record<string, string>, cwd = env.HOME, program = bin) {
    this.child = spawn(process.execPath, [program, ...args], { env, cwd });
    this.child.stdout.setEncoding("utf8").on("data", (text) => (this.stdout += text));
    this.child.stderr.setEncoding("utf8").on("data", (text) => (this.stderr += text));
    this.child.stdin.on("error", () => {});
    this.exited = once(this.child, "close").then(([code]) => code);
  }

  /** The line that `--json` prints when the command is ready. */
  async ready(): Promise<any> {
    const ended = this.exited.then((code) => Promise.reject(new Error(`runhold exited with ${code}: ${this.stderr}`)));
    ended.catch(() => {});
    while (!this.stdout.includes("\n")) await Promise.race([once(this.child.stdout, "data"), ended]);
    return JSON.parse(this.stdout.split("\n")[0]!);
  }

  async stop(signal: NodeJS.Signals = "SIGTERM") {
    this.child.kill(signal);
    await this.exited;
  }
}
