import { accessSync, constants } from "node:fs";
import { join } from "node:path";
import { orElse } from "../shared/or-else.ts";
import { act, complaintOf, run } from "./exec.ts";
import type { Git } from "./git.ts";
import { requireGitTo } from "./version.ts";

/** It need not exist. A relative `core.hooksPath` names another folder in each checkout. */
export function hooksFolder(git: Git): Promise<string> {
  return run(git, ["rev-parse", "--path-format=absolute", "--git-path", "hooks"]);
}

/** The hooks in one folder, as they run in one checkout. */
export class Hooks {
  /** For a command that runs hooks by itself, such as a push. */
  readonly git: Git;

  constructor(
    git: Git,
    readonly folder: string,
  ) {
    this.git = git.with({ config: { "core.hooksPath": folder } });
  }

  has(name: string): boolean {
    return orElse(() => accessSync(join(this.folder, name), constants.X_OK), false) !== false;
  }

  /** It gives a sentence if the hook refuses. The hook takes the index of `draft` for the checkout's. */
  async run(name: string, args: string[] = [], draft?: Git): Promise<string | undefined> {
    if (!this.has(name)) return undefined;
    await requireGitTo(this.git, "run a repository's hooks");
    const index = draft?.settings.variables?.GIT_INDEX_FILE;
    const git = index ? this.git.with({ variables: { GIT_INDEX_FILE: index } }) : this.git;
    const outcome = await act(git, ["hook", "run", name, "--", ...args]);
    return outcome.failure && complaintOf(`The repository's ${name} hook`, outcome);
  }
}
