import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { AgentError } from "../drivers/driver.ts";
import type { Environment } from "../launchers/environment.ts";
import { type Captured, capture } from "../process/capture.ts";

const QUERY_WITHIN_MS = 2 * 60_000;
/** A hook may run a project's tests, and a push may be large. */
const ACT_WITHIN_MS = 10 * 60_000;
const LONGEST_COMPLAINT = 2000;

/** These would point git at another repository than the directory's own. */
const REDIRECTING = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"];

/** Nobody is at the computer, so whatever would ask a question must fail instead. */
const UNATTENDED: Environment = {
  GIT_TERMINAL_PROMPT: "0",
  GIT_ASKPASS: "",
  GIT_EDITOR: "true",
  SSH_ASKPASS_REQUIRE: "never",
  GCM_INTERACTIVE: "never",
  GH_PROMPT_DISABLED: "1",
};

export const NO_HOOKS = { "core.hooksPath": "/dev/null" };

export interface GitSettings {
  variables?: Environment;
  config?: Record<string, string>;
}

/**
 * A path as git prints it, with one character for each byte. A file's name need not be UTF-8, and in this form it
 * goes back to git or to the disk unchanged.
 */
export type RawPath = string;

export const rawPath = (path: string): RawPath => Buffer.from(path).toString("latin1");
export const readablePath = (path: RawPath): string => Buffer.from(path, "latin1").toString();
export const onDisk = (top: string, path: RawPath): Buffer => Buffer.from(`${rawPath(top)}/${path}`, "latin1");
export const pathList = (paths: RawPath[]): Buffer => Buffer.from(paths.map((path) => `${path}\0`).join(""), "latin1");

/** The user's own git, in one directory. It fails with `git_missing` or `git_failed`. */
export class Git {
  constructor(
    readonly directory: string,
    readonly env: Environment,
    private readonly settings: GitSettings = {},
  ) {}

  at(directory: string): Git {
    return new Git(directory, this.env);
  }

  with({ variables, config }: GitSettings): Git {
    return new Git(this.directory, this.env, {
      variables: { ...this.settings.variables, ...variables },
      config: { ...this.settings.config, ...config },
    });
  }

  /** The output, without its last newline. */
  async run(...args: string[]): Promise<string> {
    return (await this.stream(args, text)).replace(/\n$/, "");
  }

  async lines(...args: string[]): Promise<string[]> {
    return (await this.run(...args)).split("\n").filter(Boolean);
  }

  /** For a command that is used as a test, where failing is not an error. */
  ask(...args: string[]): Promise<string | undefined> {
    return this.run(...args).catch(unlessGitFailed);
  }

  /** The fields that a command prints with `-z`. It reads `input` in the same form. */
  async fields(args: string[], input?: RawPath[]): Promise<RawPath[]> {
    const output = await this.stream(args, buffer, input && pathList(input));
    return output.toString("latin1").split("\0").slice(0, -1);
  }

  async stream<T>(args: string[], read: (stdout: Readable) => Promise<T>, input?: Buffer | string): Promise<T> {
    const child = spawn("git", this.#arguments(args), {
      env: this.#environment(),
      detached: true,
      signal: AbortSignal.timeout(QUERY_WITHIN_MS),
    });
    // Git may exit before it has read its input, and its exit code then says why.
    child.stdin.on("error", () => {}).end(input);
    const closed = once(child, "close").catch((error: NodeJS.ErrnoException) => {
      throw error.code === "ENOENT"
        ? new AgentError("git_missing", "The program git was not found on the computer. Install it there.")
        : new AgentError("git_failed", `git ${args[0]} did not finish within ${QUERY_WITHIN_MS / 1000} s.`);
    });
    const [[code], result, stderr] = await Promise.all([closed, read(child.stdout), text(child.stderr)]);
    if (code !== 0) throw new AgentError("git_failed", `git ${args[0]} failed: ${lastWords(stderr)}`);
    return result;
  }

  /** For a command that runs hooks or uses the network. It has no terminal, and is killed with all that it started. */
  async act(...args: string[]): Promise<void> {
    const outcome = await this.tryToAct(...args);
    if (outcome.failure) throw new AgentError("git_failed", complaintOf(`git ${args[0]}`, outcome));
  }

  tryToAct(...args: string[]): Promise<Captured> {
    return this.runBeside("git", this.#arguments(args));
  }

  /** Runs another program that works on the repository, in the same way. */
  runBeside(program: string, args: string[]): Promise<Captured> {
    return capture({ program, args, env: this.#environment(), cwd: this.directory }, ACT_WITHIN_MS);
  }

  #arguments(args: string[]): string[] {
    const config = Object.entries({ "core.quotePath": "false", "core.fsmonitor": "false", ...this.settings.config });
    return ["-C", this.directory, ...config.flatMap(([key, value]) => ["-c", `${key}=${value}`]), ...args];
  }

  #environment(): Environment {
    const inherited = Object.entries(this.env).filter(([name]) => !REDIRECTING.includes(name));
    return { ...Object.fromEntries(inherited), ...UNATTENDED, GIT_OPTIONAL_LOCKS: "0", ...this.settings.variables };
  }
}

/** For `catch`: it passes on every failure but git's own refusal. */
export function unlessGitFailed(error: unknown): undefined {
  if (error instanceof AgentError && error.code === "git_failed") return undefined;
  throw error;
}

export function complaintOf(command: string, { failure, stdout, stderr }: Captured): string {
  return `${command} ${failure}: ${lastWords(`${stdout}\n${stderr}`)}`;
}

/** A remote's address may hold a password, which must not reach the log. */
function lastWords(output: string): string {
  return output
    .trim()
    .slice(-LONGEST_COMPLAINT)
    .replace(/(\w:\/\/)[^\s/@]+@/g, "$1");
}
