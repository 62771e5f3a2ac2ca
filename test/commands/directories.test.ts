// A run's directory when it is removed, broken or tampered with, and who may read it.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { write } from "../daemon/scratch.ts";
import { gitFor, writeProgram } from "../support/repository.ts";
import { type Computer, Service, script } from "../support/service.ts";

let service: Service;
let computer: Computer;
let git: ReturnType<typeof gitFor>;
let repositories = 0;

beforeAll(async () => {
  service = await Service.start();
  computer = await service.connect();
  git = gitFor(computer.home);
  const permissionPolicy = { rules: [{ decision: "allow" as const }] };
  await service.api.createRevision({ name: "shell", launcher: "shell", permissionPolicy });
});
afterAll(() => service.stop());

const newRepository = () => git.init(join(computer.workdir, `repository-${++repositories}`), { "a.txt": "a\n" });

async function finished(request: { workdir?: string; worktree?: boolean; agent?: string; prompt: string }) {
  const { id } = await service.api.createRun({ agent: "scripted", ...request });
  const { events } = await service.ended(id);
  // This waits for the checkpoint after the turn.
  await service.api.getDiff({ id });
  return { id, turnId: events[0].turnId as string, workdir: (await service.api.getRun({ id })).workdir! };
}

it.each([false, true])("gives no prompt to an agent whose directory has gone (worktree: %s)", async (worktree) => {
  const { id, workdir } = await finished({ workdir: newRepository(), worktree, prompt: "say one" });
  rmSync(workdir, { recursive: true });
  expect(await service.turn(id, "say two")).toMatchObject({ error: { code: "workdir_missing" }, text: "" });
});

it("goes on in a directory that has taken the place of its own, with its conversation", async () => {
  const { id, workdir } = await finished({ workdir: newRepository(), prompt: "say one" });
  rmSync(workdir, { recursive: true });
  git.init(workdir, { "b.txt": "b\n" });
  expect((await service.turn(id, script({ touch: "made.txt" }))).stopReason).toBe("end_turn");
  expect(existsSync(join(workdir, "made.txt"))).toBe(true);
  expect((await service.turn(id, "recall")).text).toBe("earlier prompts: 2");
  expect((await service.events(id)).filter(({ type }) => type === "attempt.started")).toHaveLength(2);
});

it("says that git has failed, and blames neither the request nor the connection", async () => {
  const repository = newRepository();
  const { id, turnId } = await finished({ workdir: repository, worktree: true, prompt: script({ touch: "b.txt" }) });
  write(repository, { ".git/config": "[broken" });
  const { code, stdout, stderr } = await service.cli(["diff", id]);
  expect([code, stdout]).toEqual([1, expect.stringContaining("b.txt")]);
  expect(stderr).toMatch(/gave no new diff.*bad config/s);
  await expect(service.api.getDiff({ id, turnId })).rejects.toMatchObject({ code: "git_failed" });
  expect(await service.cli(["diff", id, "--turn", "1"])).toMatchObject({ code: 1 });
});

it("runs a hook that the agent has edited only once a person trusts it", async () => {
  const repository = newRepository();
  writeProgram(join(repository, "hooks/pre-commit"), "true");
  git.commit(repository);
  git(repository, "config", "core.hooksPath", "hooks");
  const ran = `${repository}-ran`;
  const prompt = `echo 'touch ${ran}' >> hooks/pre-commit`;
  const { id } = await finished({ agent: "shell", workdir: repository, worktree: true, prompt });
  const refused = await service.cli(["land", id, "merge"]);
  expect([refused.code, refused.stderr, existsSync(ran)]).toEqual([1, expect.stringContaining("pre-commit"), false]);
  expect([(await service.cli(["land", id, "merge", "--trust-hooks"])).code, existsSync(ran)]).toEqual([0, true]);
});

it("shows a guest who may not answer approvals only the run's diff, and logs each other file that is read", async () => {
  write(computer.home, { ".claude/notes": "the owner's" });
  const { token } = await service.api.createToken({ user: "ana", scopes: ["run_read", "run_write", "workspace_read"] });
  await service.cli(["computers", "share", "laptop", "ana"]);
  const guest = service.clientFor(token);
  const { id } = await guest.createRun({ agent: "scripted", targetId: computer.id, prompt: script({ touch: "hers" }) });
  await service.ended(id);
  await expect(guest.findFiles({ id, q: "notes" })).rejects.toMatchObject({ code: "missing_scope" });
  await expect(guest.getFile({ id, path: ".claude/notes" })).rejects.toMatchObject({ code: "forbidden" });
  expect(await guest.getFile({ id, path: "hers" })).toMatchObject({ text: "" });

  expect(await service.api.getFile({ id, path: ".claude/notes" })).toMatchObject({ text: "the owner's" });
  const viewed = (await service.events(id)).filter(({ type }) => type === "file.viewed");
  expect(viewed).toMatchObject([{ data: { path: ".claude/notes", by: { user: "admin" } } }]);
});
