import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { Workspaces } from "../../src/daemon/workspace/workspaces.ts";
import { KiB } from "../../src/wire/limits.ts";
import { scratch, write } from "./scratch.ts";

function setUp() {
  const home = scratch({ "root/repo/a.txt": "a\n", "root/repo/sub/old.txt": "same\n".repeat(9), "root-2/x": "" });
  const [root, repo] = [join(home, "root"), join(home, "root/repo")];
  const env = { PATH: process.env.PATH!, HOME: home };
  const git = (cwd: string, ...args: string[]) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], { cwd, env, stdio: "pipe" });
  for (const args of [["init"], ["add", "."], ["commit", "-m", "first"]]) git(repo, ...args);
  const folders = { worktrees: join(home, "worktrees"), formerWorktrees: join(home, "settings/worktrees") };
  const options = { roots: [root], ...folders, computer: () => "laptop", env: () => env };
  const workspaces = new Workspaces(options);
  const prepare = (workdir: string, fields = {}, runId = "run") =>
    workspaces.prepare(runId, { workdir, ...fields } as any);
  return { home, root, repo, git, workspaces, prepare };
}

it("lets neither .., a link nor a sibling's name lead out of a root", async () => {
  const { home, root, workspaces, prepare } = setUp();
  symlinkSync(home, join(root, "out"));
  for (const path of [`${root}/..`, `${root}/out`, `${root}/out/missing`, `${root}-2`]) {
    const refusal = { code: "outside_roots" };
    await expect(prepare(path)).rejects.toMatchObject(refusal);
    await expect(prepare(root, { workspace: { workdir: path } })).rejects.toMatchObject(refusal);
    await expect(workspaces.list(path)).rejects.toMatchObject(refusal);
    await expect(workspaces.diff({ workdir: path })).rejects.toMatchObject(refusal);
  }
  expect(await workspaces.list(root)).toMatchObject({ parent: null, items: [{ name: "repo" }] });
});

it("shows what changed since the run began, and leaves the user's index alone", async () => {
  const { repo, workspaces, prepare } = setUp();
  write(repo, { "before.txt": "not the run's\n", "becomes-link": "x\n" });
  const index = readFileSync(join(repo, ".git/index"));
  const workspace = await prepare(repo);
  write(repo, {
    "a.txt": "b\n",
    "b.bin": Buffer.from([0, 1]),
    "big.txt": `${"x".repeat(1023)}\n`.repeat(9 * KiB),
    'né "w".txt': "é\r\n",
  });
  renameSync(join(repo, "sub/old.txt"), join(repo, "sub/new.txt"));
  rmSync(join(repo, "becomes-link"));
  symlinkSync("a.txt", join(repo, "becomes-link"));
  expect((await workspaces.diff(workspace)).files).toMatchObject([
    { path: "a.txt", status: "modified", patch: expect.stringContaining("-a\n+b\n") },
    { path: "b.bin", status: "added", binary: true },
    { path: "becomes-link", status: "modified" },
    { path: "big.txt", status: "added", omitted: true, patch: "" },
    { path: 'né "w".txt', status: "added", patch: expect.stringContaining("+é\r\n") },
    { path: "sub/new.txt", status: "renamed", oldPath: "sub/old.txt" },
  ]);
  expect(readFileSync(join(repo, ".git/index"))).toEqual(index);
});

it("keeps a run in a subdirectory to that directory, in a worktree too", async () => {
  const { repo, workspaces, prepare } = setUp();
  const workspace = await prepare(join(repo, "sub"), { worktree: true });
  write(workspace.workdir, { "new.txt": "x\n", "../a.txt": "other\n" });
  expect(workspace).toMatchObject({ workdir: expect.stringMatching(/worktrees\/run\/sub$/), branch: "runhold/run" });
  expect((await workspaces.diff(workspace)).files.map(({ path }) => path)).toEqual(["new.txt"]);
});

it("removes a worktree only when that loses nothing", async () => {
  const { repo, git, workspaces, prepare } = setUp();
  const { workdir } = await prepare(repo, { worktree: true });
  write(workdir, { "work.txt": "x" });
  expect(await workspaces.tidy("run")).toBe(workdir);
  git(workdir, "add", ".");
  git(workdir, "commit", "-m", "work");
  expect(await workspaces.tidy("run")).toBe(workdir);
  git(repo, "merge", "runhold/run");
  await workspaces.tidy("run");
  expect([existsSync(workdir), `${git(repo, "branch", "--list", "runhold/*")}`]).toEqual([false, ""]);
});

it("opens, compares and removes a worktree that the first release made", async () => {
  const { home, repo, git, workspaces, prepare } = setUp();
  const workdir = join(home, "settings/worktrees/run");
  git(repo, "worktree", "add", "-b", "runhold/run", workdir);
  const workspace = { workdir, baseline: `${git(repo, "rev-parse", "HEAD^{tree}")}`.trim() };
  expect(await prepare(repo, { workspace })).toEqual(workspace);
  expect((await workspaces.diff(workspace)).files).toEqual([]);
  await workspaces.tidy("run");
  expect(existsSync(workdir)).toBe(false);
});

it("says why a directory can have no worktree or diff", async () => {
  const { root, git, workspaces, prepare } = setUp();
  await expect(prepare(root, { worktree: true })).rejects.toMatchObject({ code: "not_a_repository" });
  await expect(workspaces.diff(await prepare(root))).rejects.toMatchObject({ code: "not_a_repository" });
  git(root, "init");
  await expect(prepare(root, { worktree: true })).rejects.toMatchObject({ code: "no_commits" });
});
