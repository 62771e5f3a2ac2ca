import { commitOf, isAncestor } from "../workspace/checkout.ts";
import { complaintOf, type Git } from "../workspace/git.ts";
import { landFailed } from "./failure.ts";

/** The remote that `git push` would choose for a branch. */
export async function remoteFor(git: Git, branch: string): Promise<string | undefined> {
  const remotes = await git.lines("remote");
  for (const key of [`branch.${branch}.pushRemote`, "remote.pushDefault", `branch.${branch}.remote`]) {
    const configured = await git.ask("config", "--get", key);
    if (configured && remotes.includes(configured)) return configured;
  }
  return remotes.length === 1 ? remotes[0] : remotes.find((remote) => remote === "origin");
}

/** Pushes a branch that has the run's work, never by force, and returns its commit. */
export async function push(git: Git, branch: string): Promise<string> {
  const ref = `refs/heads/${branch}`;
  const commit = await commitOf(git, ref);
  if (!commit) throw landFailed(`The repository has no branch "${branch}" to push.`);
  if (!(await isAncestor(git, "HEAD", commit)))
    throw landFailed(`${branch} does not have this run's work, so it was not pushed. Merge into it first.`);
  const remote = await remoteFor(git, branch);
  if (!remote) throw landFailed("The repository has no remote to push to. Add one there: git remote add origin URL");
  const hasUpstream = await git.ask("config", "--get", `branch.${branch}.merge`);
  const pushed = await git.tryToAct("push", ...(hasUpstream ? [] : ["--set-upstream"]), "--", remote, `${ref}:${ref}`);
  if (!pushed.failure) return commit;
  const wantsPassword = /prompts disabled|Permission denied|Authentication failed|Host key/.test(pushed.stderr);
  const fix = "\nRunhold cannot type a password. Give git a credential helper or an SSH agent on that computer.";
  throw landFailed(`${complaintOf("git push", pushed)}${wantsPassword ? fix : ""}`);
}

/** Opens a pull request with the user's `gh`, or finds the one that the branch has. It returns the address. */
export async function openPullRequest(
  git: Git,
  branch: string,
  base: string | undefined,
  message: string,
): Promise<string> {
  const [title = "", ...body] = message.split(/\r?\n/);
  const branches = ["--head", branch, ...(base ? ["--base", base] : [])];
  const created = await git.runBeside("gh", [
    "pr",
    "create",
    ...branches,
    "--title",
    title,
    "--body",
    body.join("\n").trim(),
  ]);
  const said = created.failure && /already exists/.test(created.stderr) ? created.stderr : created.stdout;
  const url = said.match(/https?:\/\/\S+/g)?.at(-1);
  if (url) return url;
  const cause = created.failure?.includes("ENOENT")
    ? "The program gh was not found on the computer. Install GitHub's CLI there, and run: gh auth login"
    : complaintOf("gh", { failure: "printed no address", ...created });
  throw landFailed(`${branch} was pushed, but no pull request was opened. ${cause}`);
}
