import { beforeAll, expect, it } from "vitest";
import { bothSizes, seriousAxeFindings } from "./browser.ts";
import { setScene, tour } from "./scene.ts";
import { chromium, service, useConsole } from "./setup.ts";

useConsole({ connect: false });
beforeAll(() => setScene(service));

const SPILLS = `[document.documentElement, ...document.querySelectorAll(".scroller, dialog")]
  .filter((it) => it.scrollWidth > it.clientWidth).map((it) => it.className)`;

it.each(bothSizes)(
  "has no serious axe finding on a %s, light or dark, and nothing spills sideways",
  async (size) => {
    const page = await chromium.signedIn(size, service.api);
    await tour(page, async (screen) => {
      await page.emulateMedia({ colorScheme: "light" });
      expect.soft(await seriousAxeFindings(page), screen).toEqual([]);
      await page.emulateMedia({ colorScheme: "dark" });
      expect.soft(await seriousAxeFindings(page, { runOnly: ["color-contrast"] }), `${screen}, dark`).toEqual([]);
      expect.soft(await page.evaluate(SPILLS), screen).toEqual([]);
    });
  },
  240_000,
);
