// The agents' own terminals, in a pseudo-terminal.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { inTerminal } from "../support/agent-terminal.ts";
import { bin } from "../support/process.ts";
import { type RealAgents, startRealAgents } from "../support/real-agents.ts";

let lab: RealAgents;
beforeAll(async () => {
  lab = await startRealAgents();
});
afterAll(() => lab.stop());

it.each([
  { agent: "claude", ready: "Claude Code v", asks: "Do you want to proceed?", yes: "\r" },
  { agent: "codex", ready: "OpenAI Codex", asks: "Would you like to run", yes: "y" },
])(
  "mirrors $agent, takes the first answer, and hands the run over and back",
  async ({ agent, ready, asks, yes }) => {
    const { api, service } = lab;
    const workdir = lab.newRepository();
    const terminal = inTerminal(lab, [process.execPath, bin, "terminal", agent], workdir);
    await terminal.shows(ready);
    const { id } = (await api.listRuns({ agent })).items[0]!;
    const turns = async () => (await api.listTurns({ id })).items.filter(({ prompt }) => prompt.length > 0).reverse();
    const ended = (count: number) =>
      expect.poll(async () => (await turns()).filter((it) => it.status === "ended").length).toBe(count);
    const pending = async () => (await api.listRunInteractions({ id, status: "pending" })).items;

    await terminal.send("run touch from-phone");
    await expect.poll(pending).toHaveLength(1);
    const [{ id: interactionId, options }] = (await pending()) as any;
    await api.respond({ id, interactionId, optionId: options.find(({ kind }: any) => kind === "allow_once").optionId });
    await ended(1);
    expect((await api.getDiff({ id, turnId: (await turns())[0]!.id })).files).toMatchObject([{ path: "from-phone" }]);

    await terminal.send("run touch from-terminal");
    await terminal.shows(asks);
    await expect.poll(pending).toHaveLength(1);
    const fromPhone = await api.createTurn({ id, prompt: "recall" });
    // Claude Code ignores a key that comes just after it has drawn a question.
    const answered = () => existsSync(join(workdir, "from-terminal")) || terminal.press(yes);
    await expect.poll(answered, { interval: 1000 }).toBe(true);
    expect((await service.ended(id, fromPhone.id)).text).toBe("earlier prompts: 2");
    expect(await pending()).toEqual([]);

    const answerers = (await api.listRunInteractions({ id })).items.map(({ by }) => by?.via);
    expect(answerers).toEqual(["terminal", "api"]);

    await terminal.shows("Press any key");
    terminal.press(" ");
    await terminal.shows("earlier prompts: 2");
    await terminal.send("recall");
    await ended(4);
    await terminal.quit();
    expect((await turns()).map(({ origin, prompt, stopReason }) => [origin, prompt[0]!.text, stopReason])).toEqual([
      ["terminal", "run touch from-phone", "end_turn"],
      ["terminal", "run touch from-terminal", "end_turn"],
      ["person", "recall", "end_turn"],
      ["terminal", "recall", "end_turn"],
    ]);
    expect((await turns())[3]!.items.filter(({ type }) => type === "message")).toMatchObject([
      { text: "earlier prompts: 3" },
    ]);
    await expect.poll(async () => (await api.getRun({ id })).inTerminal).toBeUndefined();
    lab.expectUserFilesUnchanged();
  },
  90_000,
);
