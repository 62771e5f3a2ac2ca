import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { type Computer, Service, scriptedAgent } from "../support/service.ts";
import { Chromium } from "./browser.ts";

export let service: Service;
export let computer: Computer;
export let chromium: Chromium;

/** One service and one browser for a file. Every test also promises no uncaught error and no CSP violation. */
export function useConsole({ connect = true } = {}) {
  beforeAll(async () => {
    service = await Service.start();
    chromium = await Chromium.launch(service.url);
    const flags = ["--agent", scriptedAgent("scripted", "--steering", "--early-commands"), "--shell"];
    if (connect) computer = await service.connect({ flags });
  });
  afterEach(async () => {
    await chromium.closePages();
    for (const { id, status } of (await service.api.listRuns()).items) {
      if (connect && status !== "closed") await service.api.closeRun({ id });
    }
    expect(chromium.faults.splice(0)).toEqual([]);
  });
  afterAll(async () => {
    await chromium?.browser.close();
    await service?.stop();
  });
}

/** Starts a run of the scripted agent, and gives its id. */
export async function startRun(prompt?: string, fields = {}) {
  return (await service.api.createRun({ agent: "scripted", prompt, ...fields })).id;
}

/** A step at which the scripted agent waits until it is opened. */
export function gate() {
  const waitFor = join(computer.home, crypto.randomUUID());
  return { step: { waitFor }, open: () => writeFileSync(waitFor, "") };
}

/** A client for another user, with every scope but `admin`. */
export async function teammate(user: string) {
  const scopes = ["run_read", "run_write", "interaction_respond", "workspace_read", "workspace_write"] as const;
  return service.clientFor((await service.api.createToken({ user, scopes: [...scopes] })).token);
}

/** The questions of a run that still wait, once there are `count` of them, oldest first. */
export async function waitingIn(id: string, count = 1) {
  const list = async () => (await service.api.listRunInteractions({ id, status: "pending" })).items;
  await expect.poll(list).toHaveLength(count);
  return (await list()).reverse();
}
