import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { bareEnv, bin, root } from "../support/process.ts";
import { gitFor, writeProgram } from "../support/repository.ts";
import { Service } from "../support/service.ts";

const SHOWN_ID = "e490";

it("prints what the walk-through shows, for each of its commands", async () => {
  const service = await Service.start();
  onTestFinished(() => service.stop());
  const { home } = await service.connect();
  gitFor(home);
  writeProgram(join(home, "bin/runhold"), `exec "${process.execPath}" "${bin}" "$@"`);
  const env = service.env({ HOME: home, PATH: `${home}/bin:${bareEnv(home).PATH}` });
  const alike = (text: string) =>
    text
      .replaceAll(home, "/home/you")
      .replace(/run_\w{20}|(?<=at )\w{10}(?=\.)/g, "ID")
      .replace(/just now|\d+ seconds ago/, "NOW")
      .replace(/ +/g, " ");

  const page = readFileSync(join(root, "docs/walk-through.md"), "utf8");
  const steps = [...page.matchAll(/^```console\n(.*?)^```/gms)].flatMap(([, block]) => block!.split(/^\$ /m).slice(1));
  let id = "";
  for (const step of steps) {
    const [line = "", ...shown] = step.split("\n");
    const typed = `cd ~/demo 2>/dev/null; exec 2>&1 </dev/null; ${line.replace(SHOWN_ID, id.slice(4, 8))}`;
    const { status, stdout } = spawnSync("sh", ["-c", typed], { env, cwd: home, encoding: "utf8" });
    expect([status, alike(stdout)], line).toEqual([0, alike(shown.join("\n"))]);
    if (!line.includes("--detach")) continue;
    id = stdout.trim();
    await expect.poll(async () => (await service.api.listRuns()).items[0]?.status).toBe("blocked");
  }
  expect(steps.length).toBeGreaterThan(8);
});
