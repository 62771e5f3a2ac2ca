// What a release offered to programs must still be there. Mend the code, never the lists.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { root } from "../support/process.ts";
import { SURFACES } from "./shared.ts";
import { surfaceOf } from "./surface.ts";

it.each(readdirSync(SURFACES))("still has every route, field, command, flag and export of %s", async (file) => {
  const released = readFileSync(join(SURFACES, file), "utf8").trim().split("\n");
  const today = new Set(await surfaceOf(root));
  expect(released).toContain("command runhold run: --worktree");
  expect(released.filter((line) => !today.has(line))).toEqual([]);
});
