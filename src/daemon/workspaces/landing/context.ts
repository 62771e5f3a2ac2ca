import { ComputerError } from "../../../wire/errors.ts";
import type { Landing } from "../../../wire/workspaces.ts";
import type { Locked } from "../../checkouts/lock.ts";
import type { Git } from "../../git/git.ts";
import type { Hooks } from "../../git/hooks.ts";
import type { Repository } from "../../git/repository.ts";
import type { Changes } from "../changes.ts";
import type { Workspace } from "../workspace.ts";

/** What each step of one landing works with. */
export interface LandingContext {
  landing: Landing;
  workspace: Workspace;
  checkout: Locked;
  repository: Repository;
  /** The user's own git, as it would run in the checkout. */
  git: Git;
  hooks: Hooks;
  branch: string;
  /** The run's changes, as they were when the landing began. */
  changes: Changes;
}

export const landFailed = (message: string): ComputerError => new ComputerError("land_failed", message);
