import { ComputerError } from "../../wire/errors.ts";
import { run } from "./exec.ts";
import type { Git } from "./git.ts";

/** The oldest git for each thing that Runhold does, as the minor version of git 2. */
const OLDEST = { "work in a repository": 31, "run a repository's hooks": 36, merge: 38 } as const;
type Deed = keyof typeof OLDEST;

export async function gitVersion(git: Git): Promise<string> {
  return (await run(git.at("/"), ["version"])).match(/\d+(\.\d+)+/)?.[0] ?? "0";
}

/** A sentence if that version is too old for one of the deeds. */
export function whyTooOld(version: string, deeds = Object.keys(OLDEST) as Deed[]): string | undefined {
  const [major = 0, minor = 0] = version.split(".").map(Number);
  const beyond = deeds.filter((deed) => major < 2 || (major === 2 && minor < OLDEST[deed]));
  if (beyond.length === 0) return undefined;
  const needed = Math.max(...beyond.map((deed) => OLDEST[deed]));
  return `The computer has git ${version}, which is too old to ${beyond.join(", or to ")}. Upgrade it to 2.${needed} or later.`;
}

export async function requireGitTo(git: Git, deed: Deed): Promise<void> {
  const why = whyTooOld(await gitVersion(git), [deed]);
  if (why) throw new ComputerError("git_too_old", why);
}
