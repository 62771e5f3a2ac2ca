// Real processes under random faults. SEED repeats the choice of faults, though not their timing.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import { Editor } from "../support/editor.ts";
import { descendantsOf, processTable } from "../support/process-table.ts";
import { Relay } from "../support/relay.ts";
import { agentText, type Computer, Service, scriptedAgent } from "../support/service.ts";
import { DrivenRun, tagIn, textFor } from "./workload.ts";

const RUNS = 20;
const seed = Number(process.env.SEED ?? process.pid);
const PATIENT = { timeout: 90_000, interval: 50 };

async function setUp() {
  const service = await Service.start();
  const relays = await Promise.all(Array.from({ length: 6 }, () => Relay.before(service.url)));
  const agentLog = join(service.home, "agents.log");
  const flags = ["--agent", scriptedAgent("scripted", "--log", agentLog)];
  const computers = await Promise.all(
    [0, 1].map((n) => service.connect({ name: `computer${n}`, url: relays[n]!.url, flags })),
  );
  const editors = [2, 3].map((n) => Editor.bridge(service.env({ RUNHOLD_URL: relays[n]!.url }), "scripted"));
  const runs: DrivenRun[] = [];
  onTestFinished(async () => {
    for (const { viewers } of runs) for (const viewer of viewers) viewer.stop();
    await Promise.all([service.stop(), ...editors.map((editor) => editor.quit())]);
    for (const relay of relays) relay.close();
  });

  for (const editor of editors) {
    editor.handlers["session/request_permission"] = () => ({ outcome: { outcome: "selected", optionId: "allow" } });
    await editor.initialize();
  }
  for (let n = 0; n < RUNS; n++) {
    const [computer, editor] = [computers[n % 2]!, editors[Math.floor(n / 5)]];
    const { id } = await service.api.createRun({ agent: "scripted", targetId: computer.id });
    await service.event(id, "attempt.started");
    await editor?.load(id, computer.workdir);
    runs.push(new DrivenRun(id, service.clientFor(service.token, relays[4 + (n % 2)]!.url), editor));
  }
  return { service, relays, computers, runs, agentLog, spooled: [] as any[] };
}

type Stage = Awaited<ReturnType<typeof setUp>>;
/** Gives false if there was nothing for it to hit. */
type Fault = (stage: Stage, pick: <T>(items: T[]) => T | undefined) => Promise<unknown> | unknown;

function onRelay(harm: (relay: Relay) => unknown): Fault {
  return ({ relays }, pick) => {
    const relay = pick(relays.filter(({ isInUse }) => isInUse));
    return relay ? harm(relay) : false;
  };
}

const stallThenCut = (direction: "both" | "from service") =>
  onRelay(async (relay) => {
    relay.stall(direction);
    await sleep(300);
    relay.cut();
  });

const networkFaults: Record<string, [number, Fault]> = {
  "cut relay": [6, onRelay((relay) => relay.cut())],
  "stalled relay": [3, stallThenCut("both")],
  "lost replies": [3, stallThenCut("from service")],
  "dangling socket": [2, onRelay((relay) => setTimeout(relay.dangle(), 2000))],
  "dropped viewer": [5, ({ runs }, pick) => pick(runs.flatMap(({ viewers }) => viewers))!.drop()],
  "killed service": [1, ({ service }) => service.kill().then(() => service.boot())],
};

function spooledReports({ env }: Computer) {
  const folder = join(env.RUNHOLD_HOME!, "spool");
  const files = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [];
  const records = files.filter((name) => name.endsWith(".log")).map((name) => readFileSync(join(folder, name), "utf8"));
  return records.flatMap((text) => text.split("\n").slice(0, -1)).flatMap((record) => JSON.parse(`[${record}]`));
}

const processFaults: Record<string, [number, Fault]> = {
  "killed agent": [
    6,
    ({ computers }, pick) => {
      const agents = descendantsOf(pick(computers)!.daemon.child.pid!).filter(({ command }) =>
        command.includes("scripted-agent"),
      );
      const agent = pick(agents);
      return agent ? process.kill(agent.pid, "SIGKILL") : false;
    },
  ],
  "killed daemon": [
    2,
    async ({ computers, spooled }, pick) => {
      const computer = pick(computers)!;
      await computer.stop("SIGKILL");
      spooled.push(...spooledReports(computer).filter(({ type }) => type === "message.delta"));
      await computer.start();
    },
  ],
};

async function underFaults(stage: Stage, faults: Record<string, [number, Fault]>, count: number) {
  let calm = false;
  const driving = stage.runs.map(async (run) => {
    while (!calm) await run.turn();
    await run.turn();
  });
  const progress = () => stage.runs.reduce((sum, { viewers }) => sum + viewers[0]!.events.length, 0);
  const draws = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 20 * count });
  const pick = <T>(items: T[]) => items[draws.pop()! % items.length];
  const names = Object.entries(faults).flatMap(([name, [weight]]) => Array<string>(weight).fill(name));
  const tally: Record<string, number> = {};
  for (let dealt = 0; dealt < count; ) {
    // A fault must have traffic to hit.
    await expect.poll(progress, PATIENT).toBeGreaterThan(progress() + RUNS);
    const name = pick(names)!;
    if ((await faults[name]![1](stage, pick)) === false) continue;
    tally[name] = (tally[name] ?? 0) + 1;
    dealt++;
  }
  calm = true;
  await Promise.all(driving);
  return tally;
}

/** Holds every viewer, editor and agent against the log, and gives each turn's ending and text. */
async function audit({ service, runs, agentLog }: Stage) {
  const turns: any[] = [];
  for (const { id, viewers, editor, tags } of runs) {
    const events = await service.events(id);
    expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
    for (const viewer of viewers) await expect.poll(() => viewer.events, PATIENT).toEqual(events);
    if (editor) expect(editor.textIn(id)).toBe(agentText(events));

    const requested = events.filter(({ type }) => type === "turn.requested");
    expect(requested.map(({ data }) => tagIn(data.prompt[0].text))).toEqual(tags);
    for (const [index, { turnId }] of requested.entries()) {
      const own = events.filter((event) => event.turnId === turnId);
      const endings = own.filter(({ type }) => type === "turn.ended");
      expect(endings).toHaveLength(1);
      turns.push({
        turnId,
        ...endings[0].data,
        text: agentText(own),
        whole: textFor(tags[index]!),
        events: own.length,
      });
    }
    expect(turns.at(-1).stopReason, "the turn after the faults").toBe("end_turn");
  }
  const prompts = readFileSync(agentLog, "utf8")
    .split("\n")
    .filter((line) => line.includes("session/prompt"))
    .map(tagIn);
  expect(prompts.length, "no prompt runs twice").toBe(new Set(prompts).size);
  return turns;
}

it("loses, repeats and reorders nothing under 200 faults of the service and the network", async () => {
  const stage = await setUp();
  const faults = await underFaults(stage, networkFaults, 200);
  const turns = await audit(stage);
  for (const { stopReason, text, whole } of turns) expect([stopReason, text]).toEqual(["end_turn", whole]);
  console.log({ seed, faults, turns: turns.length, events: turns.reduce((sum, { events }) => sum + events, 0) });
});

it("keeps all that was spooled, and ends each cut turn with an error, when daemons and agents are killed too", async () => {
  const stage = await setUp();
  const faults = await underFaults(stage, { ...networkFaults, ...processFaults }, 80);
  const turns = await audit(stage);
  const cut = turns.filter(({ stopReason }) => stopReason !== "end_turn");
  for (const { stopReason, error, text, whole } of turns) {
    if (stopReason === "end_turn") expect(text).toBe(whole);
    else
      expect([stopReason, error.message, text]).toEqual([
        "error",
        expect.stringMatching(/\w/),
        whole.slice(0, text.length),
      ]);
  }
  for (const { turnId, data } of stage.spooled)
    expect(turns.find((turn) => turn.turnId === turnId).text).toContain(data.content.text);
  expect(cut.length).toBeGreaterThan(0);

  await Promise.all(stage.computers.map((computer) => computer.stop()));
  expect(processTable().filter(({ command }) => command.includes(stage.agentLog))).toEqual([]);
  console.log({ seed, faults, turns: turns.length, cut: cut.length, spooledChunks: stage.spooled.length });
});
