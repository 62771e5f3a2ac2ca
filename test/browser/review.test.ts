import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { write } from "../daemon/scratch.ts";
import { gitFor } from "../support/repository.ts";
import { button, sees, seriousAxeFindings } from "./browser.ts";
import { chromium, computer, service, useConsole } from "./setup.ts";

useConsole();

beforeAll(async () => {
  const permissionPolicy = { rules: [{ decision: "allow" as const }] };
  await service.api.createRevision({ name: "shell", launcher: "shell", permissionPolicy });
});

/** A run in a new repository that has run one command, with its Changes open on a phone. */
async function changesOf(command: string, fields = {}) {
  const repository = gitFor(computer.home).init(join(computer.workdir, crypto.randomUUID()), { "a.txt": "0\n" });
  const { id } = await service.api.createRun({ agent: "shell", workdir: repository, ...fields });
  await service.turn(id, command);
  const page = await chromium.signedIn("phone", service.api, `/runs/${id}/changes`);
  return { id, repository, page, dialog: page.getByRole("dialog") };
}

it.each([
  { ending: "merged", steps: ["Land", "Merge", "Close and clear up"], text: "1\n" },
  { ending: "discarded", steps: ["Discard", "Discard"], text: "0\n" },
])(
  "shows the changes of a run that was $ending, and offers nothing that needs its worktree",
  async ({ ending, steps, text }) => {
    const { id, repository, page, dialog } = await changesOf("echo 1 > a.txt", { worktree: true });
    for (const [index, name] of steps.entries()) await button(index === 0 ? page : dialog, name).click();
    await sees(page, /The worktree and the branch \S+ were removed/);
    expect(readFileSync(join(repository, "a.txt"), "utf8")).toBe(text);

    // Only its computer knows whether a closed run still has its worktree.
    const asked = ending === "merged" ? page.waitForResponse(/\/workspace$/) : undefined;
    await page.goto(`/runs/${id}/changes`);
    await (await asked)?.finished();
    await sees(page, "1 file changed");
    for (const name of ["Land", "Discard", "Open a file"]) expect(await button(page, name).count(), name).toBe(0);
  },
);

it("still offers to discard a worktree that was kept when its run closed", async () => {
  const { id, page, dialog } = await changesOf("echo 1 > a.txt", { worktree: true });
  const { workdir } = await service.api.closeRun({ id });
  await expect.poll(async () => (await service.events(id)).at(-1).type).toBe("workspace.tidied");
  await page.reload();
  await button(page, "Discard").click();
  await button(dialog, "Discard").click();
  await expect.poll(() => existsSync(workdir!)).toBe(false);
});

it("takes a discard back from the trash, and empties that", async () => {
  const { id, page, dialog } = await changesOf("echo 1 > only-here.txt", { worktree: true });
  const { workdir } = await service.api.getRun({ id });
  await button(page, "Discard").click();
  await sees(dialog, "Files that are not committed (1): only-here.txt");
  await button(dialog, "Discard").click();
  await sees(page, "is in the computer's trash");
  await page.goto("/computers");
  await button(page, "Trash").click();
  await button(dialog.getByRole("listitem").filter({ hasText: "only-here.txt" }), "Restore").click();
  await sees(dialog, "The worktree is back");
  expect(readFileSync(join(workdir!, "only-here.txt"), "utf8")).toBe("1\n");
  expect(await seriousAxeFindings(page)).toEqual([]);

  await service.api.discardRun({ id });
  await page.reload();
  await button(page, "Trash").click();
  await button(dialog, "Empty the trash").click();
  await button(page, "Delete for good").click();
  await sees(dialog, "It is empty.");
  expect((await service.api.listTrash({ id: computer.id })).items).toEqual([]);
});

it("lands nothing that the person has not seen", async () => {
  const { id, repository, page, dialog } = await changesOf("echo 1 > a.txt", { worktree: true });
  await sees(page, "1 file changed");
  await button(page, "Land").click();
  await service.turn(id, "echo unseen > b.txt");
  await button(dialog, "Merge").click();
  await button(dialog, "Look at the changes").click();
  expect(readFileSync(join(repository, "a.txt"), "utf8")).toBe("0\n");
  await sees(page, "2 files changed");
  await button(page, "Land").click();
  await button(dialog, "Merge").click();
  await sees(dialog, "Merged into main");
});

it("does not pass off what a person changed in the checkout as the run's work", async () => {
  const { repository, page, dialog } = await changesOf("true");
  await sees(page, "No changes");
  write(repository, { "a.txt": "by hand\n" });
  await button(page, "Refresh").click();
  await sees(page, "this includes what others have changed here");
  await button(page, "Land").click();
  await button(dialog, "Commit").click();
  await sees(dialog, "Nothing was left to commit.");
});
