/** A service with something on every screen, and the way to each. The agent is scripted; the rest is real. */
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { tempDir } from "../support/process.ts";
import { type Service, scriptedAgent } from "../support/service.ts";
import { button, link, sees } from "./browser.ts";
import { retryBefore, sceneReplies } from "./scene-replies.ts";

export function repository(path: string, files: Record<string, string>) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(join(path, name, ".."), { recursive: true });
    writeFileSync(join(path, name), text);
  }
  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], { cwd: path });
  git("init", "-q");
  git("add", ".");
  git("commit", "-qm", "Begin");
}

export async function setScene(service: Service) {
  const { api } = service;
  const home = tempDir();
  const shop = join(home, "shop");
  repository(shop, { "src/deliver.ts": retryBefore, "test/.keep": "" });
  const replies = sceneReplies(shop);
  const file = join(home, "replies.json");
  writeFileSync(file, JSON.stringify(replies));
  const flags = ["coder", "reviewer"].flatMap((name) => ["--agent", scriptedAgent(name, "--replies", file)]);
  const { id: targetId } = await service.connect({ home, flags });
  await api.createTarget({ name: "build server" });
  const { id: folderId } = await api.createFolder({ name: "shop", targetId, path: shop });
  await api.createToken({ user: "ci", name: "Nightly script", scopes: ["run_read", "run_write"] });

  for (const [index, [prompt, steps]] of Object.entries(replies).entries()) {
    const { id } = await api.createRun({ agent: index % 3 === 1 ? "reviewer" : "coder", folderId, prompt });
    const rests = steps.some((step) => "hang" in step) ? "message.delta" : "turn.ended";
    const { data } = await service.event(id, ({ type }) => type === rests || type === "interaction.requested");
    if (index === 0) await api.respond({ id, interactionId: data.id, optionId: "allow" });
  }
  const run = { agent: "coder", folderId, prompt: "Upgrade the dependencies", budget: { seconds: 1800 } };
  const when = { cron: "0 3 * * 1-5", timeZone: "Europe/Berlin" };
  await api.fireAutomation({ id: (await api.createAutomation({ name: "Nightly upgrades", when, run })).id });
}

const go = (page: Page, name: string) => link(page.getByRole("navigation", { name: "Main" }), name).click();
const tab = (page: Page, name: string) => link(page.getByRole("main"), name).click();

async function openRun(page: Page, title: string) {
  await page.keyboard.press("r");
  await tab(page, title);
}

async function dialog(page: Page, opener: string, text: string) {
  await button(page, opener).first().click();
  await sees(page.getByRole("dialog"), text);
}

/** In order: each begins where the one before it ends, with any dialog closed. */
const screens: Record<string, (page: Page) => Promise<unknown>> = {
  inbox: (page) =>
    Promise.all([page.locator(".diff .hljs-keyword, .diff-line").first().waitFor(), sees(page, "Allowed by admin")]),
  runs: (page) => go(page, "Runs").then(() => sees(page, "$0.12")),
  run: (page) => tab(page, "Retry failed").then(() => page.locator(".diff .hljs-keyword").first().waitFor()),
  changes: (page) => tab(page, "Changes").then(() => sees(page, "2 files changed")),
  markdown: (page) =>
    openRun(page, "Explain how").then(() => page.locator(".code-block .hljs-string").first().waitFor()),
  async details(page) {
    await openRun(page, "Find why");
    await sees(page, "overloaded");
    if (await link(page, "Details").isVisible()) await tab(page, "Details");
  },
  async queue(page) {
    await openRun(page, "Port the checkout");
    await page.getByLabel("Prompt", { exact: true }).fill("Leave the payment tests alone");
    await page.getByLabel("Conversation", { exact: true }).focus();
  },
  async search(page) {
    await page.goto("/search?q=retry");
    await page.locator("mark").first().waitFor();
  },
  usage: (page) =>
    link(page, "Usage")
      .click()
      .then(() => sees(page, "Tokens by day")),
  automations: (page) =>
    link(page, "Automations")
      .click()
      .then(() => sees(page, "next on")),
  "new-automation": (page) => dialog(page, "New automation", "Where"),
  automation: (page) => tab(page, "Nightly upgrades").then(() => sees(page, "By hand")),
  "new-run": (page) => page.keyboard.press("n").then(() => page.getByLabel("Model").waitFor()),
  computers: (page) => go(page, "Computers").then(() => sees(page, "Add folder")),
  async folder(page) {
    await dialog(page, "Add folder", "runhold-test");
    await page.getByRole("dialog").getByRole("button", { name: "runhold-test" }).click();
    await button(page, "shop").waitFor();
  },
  pairing: (page) => dialog(page, "Pair", "It keeps").then(() => dialog(page, "Get the command", "Waiting for")),
  account: (page) => go(page, "Settings").then(() => sees(page, "Signed in as")),
  phone: (page) => dialog(page, "Show QR code", "Scan it").then(() => page.getByAltText("QR code").waitFor()),
  editors: (page) => tab(page, "Editors").then(() => sees(page, "agent_servers")),
  agents: (page) => tab(page, "Agents").then(() => sees(page, "Runs coder")),
  revisions: (page) => dialog(page, "Revisions of coder", "The first match"),
  tokens: (page) => tab(page, "Tokens").then(() => sees(page, "Nightly script")),
  "new-token": (page) => dialog(page, "New token", "Scopes"),
  mcp: (page) => tab(page, "MCP").then(() => dialog(page, "Add server", "Headers")),
  webhooks: (page) => tab(page, "Webhooks").then(() => sees(page, "No webhooks yet")),
  storage: (page) => tab(page, "Storage").then(() => sees(page, "The database")),
  "not-found": (page) => page.goto("/runs/run_gone").then(() => sees(page, "no such run")),
  "sign-in": (page) => page.goto("/sign-in").then(() => sees(page, "Sign in to Runhold")),
};

export async function tour(page: Page, look: (screen: string) => Promise<unknown>) {
  for (const [name, reach] of Object.entries(screens)) {
    await reach(page);
    await look(name);
    await page.keyboard.press("Escape");
  }
}
