import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { KeepAwake } from "../../src/daemon/keep-awake.ts";
import { scratch } from "./scratch.ts";

it("holds the system's inhibitor for as long as an agent is at work", async () => {
  const inhibitor = '#!/bin/sh\ncd "$(dirname "$0")"; touch held; cat; rm held';
  const folder = scratch({ "systemd-inhibit": inhibitor, caffeinate: inhibitor });
  const isHeld = () => existsSync(join(folder, "held"));
  const awake = new KeepAwake(() => ({ PATH: `${folder}:/usr/bin:/bin` }), 0);
  awake.set(true);
  await expect.poll(isHeld).toBe(true);
  awake.set(false);
  await expect.poll(isHeld).toBe(false);
});
