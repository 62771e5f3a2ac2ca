import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const CONFIG = "[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n";

/** The user's git, with an identity that the daemon finds too if it has the same home. */
export function gitFor(home: string) {
  writeFileSync(join(home, ".gitconfig"), CONFIG);
  const env = { PATH: process.env.PATH!, HOME: home };
  const git = (cwd: string, ...args: string[]) =>
    execFileSync("git", args, { cwd, env, stdio: "pipe", maxBuffer: 2 ** 28 })
      .toString()
      .trimEnd();
  const commit = (cwd: string, files: Record<string, string | Buffer> = {}, message = "work") => {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(cwd, path)), { recursive: true });
      writeFileSync(join(cwd, path), content);
    }
    git(cwd, "add", "--all");
    git(cwd, "commit", "--allow-empty", "-m", message);
  };
  const init = (cwd: string, files: Record<string, string | Buffer> = {}) => {
    mkdirSync(cwd, { recursive: true });
    git(cwd, "init");
    commit(cwd, files, "first");
    return cwd;
  };
  return Object.assign(git, { env, commit, init });
}

export function writeProgram(path: string, script: string) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
}
