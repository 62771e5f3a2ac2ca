/** Remotes: finding them, fetching from them and pushing to them. */
import { resolve } from "node:path";
import { branchRef } from "./branches.ts";
import { act, ask, complaintOf, inEnglish, lines, runBeside } from "./exec.ts";
import type { Git } from "./git.ts";

/** The same for each way to write a repository's address, and without any password. */
export function remoteKey(url: string): string {
  return url
    .replace(/^\w[\w+]*:\/\//, "")
    .replace(/^[^/]*@/, "")
    .replace(/^([^/:]+):(\d+\/)?\/?/, "$1/")
    .replace(/(\.git)?\/*$/, "")
    .toLowerCase();
}

/** The key of each remote, by its name. */
export async function remotesOf(git: Git): Promise<Map<string, string>> {
  const listed = (await ask(git, ["config", "--get-regexp", "^remote\\..*\\.url$"])) ?? "";
  const pairs = [...listed.matchAll(/^remote\.(\S+)\.url (.*)$/gm)];
  return new Map(pairs.map(([, name = "", url = ""]) => [name, remoteKey(url)]));
}

/** The remote that `git push` would choose for a branch. */
export async function pushRemoteOf(git: Git, branch: string): Promise<string | undefined> {
  const remotes = await lines(git, ["remote"]);
  for (const key of [`branch.${branch}.pushRemote`, "remote.pushDefault", `branch.${branch}.remote`]) {
    const configured = await ask(git, ["config", "--get", key]);
    if (configured && remotes.includes(configured)) return configured;
  }
  return remotes.length === 1 ? remotes[0] : remotes.find((remote) => remote === "origin");
}

/** For a worktree, from whose folder a remote such as `../shop.git` is not where it is from the user's checkout. */
export async function withRemoteAsFrom(source: string | undefined, git: Git, remote: string): Promise<Git> {
  const url = await ask(git, ["config", "--get", `remote.${remote}.url`]);
  if (!source || !url || !/^\.\.?\//.test(url)) return git;
  return git.with({ config: { [`url.${resolve(source, url)}.insteadOf`]: url } });
}

/** Undefined if the remote cannot be reached, or names none. */
export async function defaultBranchOf(git: Git, remote: string): Promise<string | undefined> {
  const { stdout } = await act(git, ["ls-remote", "--symref", "--", remote, "HEAD"]);
  return stdout.match(/^ref: refs\/heads\/(\S+)/)?.[1];
}

/** Fetches a remote's branches, or else these commits. It gives a sentence if that fails. */
export async function fetchFrom(git: Git, remote: string, commits: string[] = []): Promise<string | undefined> {
  const options = ["--quiet", "--no-recurse-submodules", "--no-write-fetch-head"];
  const outcome = await act(git, ["fetch", ...options, "--", remote, ...commits]);
  return outcome.failure && complaintOf(`git fetch ${remote}`, outcome);
}

const PUSH_ADVICE: [RegExp, string][] = [
  [
    /prompts disabled|Permission denied|Authentication failed|Host key/,
    "Runhold cannot type a password. Give git a credential helper or an SSH agent on that computer.",
  ],
  [
    /\[rejected\].*\((fetch first|non-fast-forward)\)/,
    "The remote's branch has commits that this one lacks. Have the agent fetch and merge them, then push again.",
  ],
];

/** Pushes one branch, which is at `commit`, and never by force. It gives a sentence if the remote has not taken it. */
export async function pushBranch(
  git: Git,
  remote: string,
  branch: string,
  commit: string,
): Promise<string | undefined> {
  const ref = branchRef(branch);
  const hasUpstream = await ask(git, ["config", "--get", `branch.${branch}.merge`]);
  const options = ["--no-follow-tags", ...(hasUpstream ? [] : ["--set-upstream"])];
  const outcome = await act(inEnglish(git), ["push", ...options, "--", remote, `${ref}:${ref}`]);
  if (!outcome.failure) return undefined;
  // Git also fails if it cannot note the push here, or loses the line just after it.
  if ((await act(git, ["ls-remote", "--", remote, ref])).stdout.startsWith(commit)) return undefined;
  const advice = PUSH_ADVICE.find(([sign]) => sign.test(outcome.stderr))?.[1];
  return `${advice ? `${advice}\n` : ""}${complaintOf("git push", outcome)}`;
}

export interface PullRequest {
  branch: string;
  base?: string;
  title: string;
  body: string;
}

/** Opens a pull request with the user's `gh`, or finds the one that the branch has. */
export async function openPullRequest(
  git: Git,
  request: PullRequest,
): Promise<{ url: string } | { complaint: string }> {
  const { branch, base, title, body } = request;
  const branches = ["--head", branch, ...(base ? ["--base", base] : [])];
  const created = await runBeside(git, "gh", ["pr", "create", ...branches, "--title", title, "--body", body]);
  const said = created.failure && /already exists/.test(created.stderr) ? created.stderr : created.stdout;
  const url = said.match(/https?:\/\/\S+/g)?.at(-1);
  if (url) return { url };
  const complaint = created.failure?.includes("ENOENT")
    ? "The program gh was not found on the computer. Install GitHub's CLI there, and run: gh auth login"
    : complaintOf("gh", { failure: "printed no address", ...created });
  return { complaint };
}
