/** Playwright drives only its own build of Firefox. Puppeteer drives Debian's, through WebDriver BiDi. */
import { launch } from "puppeteer-core";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { type Lab, startLab } from "../support/lab.ts";

let lab: Lab;
beforeAll(async () => {
  lab = await startLab();
});
afterAll(() => lab.service.stop());

it("signs in by a link in Firefox, approves a command in the inbox, and answers a form in a run", async () => {
  const firefox = await launch({ browser: "firefox", executablePath: process.env.FIREFOX ?? "/usr/bin/firefox-esr" });
  onTestFinished(() => firefox.close());
  const page = await firefox.newPage();
  const faults: unknown[] = [];
  page.on("pageerror", (error) => faults.push(error));
  const sees = (text: string) => expect.poll(() => page.evaluate("document.body.innerText")).toContain(text);
  const press = (name: string) => page.locator(`::-p-xpath(//button[.="${name}"][not(@aria-disabled)])`).click();

  await page.goto((await lab.api.createSignInLink()).url);
  await sees("Nothing waits for you");
  expect(await page.evaluate("document.cookie")).toBe("");

  const run = await lab.run({ prompt: "ask npm publish" });
  await press("Allow");
  await sees("Allowed by admin");
  expect((await lab.service.ended(run.id)).text).toBe("allow");

  await page.goto(`${lab.service.url}/runs/${run.id}`);
  const turn = run.turn("question");
  await press("Answer");
  await sees("name: fill this in.");
  await page.keyboard.type("Ana");
  await press("Answer");
  expect(JSON.parse((await turn).text)).toEqual({ action: "accept", content: { name: "Ana" } });
  expect(faults).toEqual([]);
}, 120_000);
