// The daemon's real run loop, on a disk, a clock and an agent that the simulation controls.
import type { AgentSession, DriverHost } from "../../src/daemon/drivers/driver.ts";
import type { Spool } from "../../src/daemon/link/spool.ts";
import { RunLoop } from "../../src/daemon/run/run-loop.ts";
import type { AgentContext, DaemonServices } from "../../src/daemon/run/services.ts";
import { Slots } from "../../src/daemon/run/slots.ts";
import type { VirtualClock } from "./clock.ts";

class MemorySpool implements Spool {
  start = 0;
  removed = false;

  constructor(
    readonly attempt: number,
    readonly clock: VirtualClock,
    readonly records: string[] = [],
  ) {}

  get end() {
    return this.records.length;
  }

  get bytes() {
    return this.records.slice(this.start).join().length;
  }

  append = (record: string) => void this.records.push(record);
  sync = () => new Promise<void>((resolve) => this.clock.after(1, resolve));
  /** Small batches, so that several are on their way at once. */
  read = (from: number, to: number) => this.records.slice(from, Math.min(to, from + 2));

  trim(position: number) {
    this.start = Math.max(this.start, position);
  }

  close() {}

  remove() {
    this.removed = true;
  }
}

/** What the agents really did, to hold the log against. */
class Truth {
  /** The text of each prompt that reached an agent, which is its turn's id. */
  readonly prompts: string[] = [];
  readonly words: string[] = [];
  /** Words that a killed daemon had not yet had 100 ms to write. */
  readonly excused = new Set<string>();
  readonly answers = new Map<string, any>();
}

const OPTIONS = ["allow", "reject"].map((name) => ({ optionId: name, name, kind: `${name}_once` }));

class SimulatedAgent implements AgentSession {
  readonly resumed = false;
  finish: (stopReason: "end_turn" | "cancelled") => void = () => {};
  ignoresCancel = false;
  takesSteering = true;

  constructor(
    readonly host: Omit<DriverHost, "spawn" | "serve">,
    readonly context: AgentContext,
    readonly truth: Truth,
  ) {}

  prompt([block]: any[]) {
    this.truth.prompts.push(block.text);
    return new Promise<"end_turn" | "cancelled">((resolve) => {
      this.finish = resolve;
    });
  }

  async steer([block]: any[]) {
    if (this.takesSteering) this.truth.prompts.push(block.text);
    return this.takesSteering;
  }

  async cancel() {
    if (!this.ignoresCancel) this.finish("cancelled");
  }

  async configure() {}
}

export class SimulatedComputer {
  readonly truth = new Truth();
  loop!: RunLoop;
  agent?: SimulatedAgent;
  agentsStarted = 0;
  #spool?: MemorySpool;
  #ids = 0;
  #recent: { word: string; at: number }[] = [];

  constructor(
    readonly clock: VirtualClock,
    readonly send: (frame: string) => void,
  ) {
    this.#boot();
  }

  /** SIGKILL and a restart. The next daemon reads the spool from its start, as it does a file. */
  crash() {
    for (const { word, at } of this.#recent) if (this.clock.now() - at <= 100) this.truth.excused.add(word);
    this.clock.clear();
    this.agent = undefined;
    const old = this.#spool;
    this.#spool = old && !old.removed ? new MemorySpool(old.attempt, this.clock, [...old.records]) : undefined;
    this.#boot();
  }

  say() {
    if (!this.agent) return;
    const word = `w${++this.#ids}`;
    this.truth.words.push(word);
    this.#recent.push({ word, at: this.clock.now() });
    this.agent.host.update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text: `${word} ` } });
  }

  callTool() {
    this.agent?.host.update({ sessionUpdate: "tool_call", toolCallId: `t${++this.#ids}`, title: "Tool" });
  }

  ask() {
    const title = `q${++this.#ids}`;
    const asked = this.agent?.host.askPermission({ toolCallId: title, title }, OPTIONS);
    void asked?.then((outcome) => this.truth.answers.set(title, outcome));
  }

  #boot() {
    const { clock, truth } = this;
    const services: DaemonServices = {
      name: "simulated",
      clock,
      tuning: {
        idleMs: 30_000,
        backgroundMs: 60_000,
        backgroundSlotMs: 30_000,
        cancelGraceMs: 5000,
        answerWithinMs: 120_000,
        spoolBytes: 1e9,
      },
      slots: new Slots(1),
      newId: () => String(++this.#ids),
      log() {},
      createSpool: (_, attempt) => {
        this.#spool = new MemorySpool(attempt, clock);
        return this.#spool;
      },
      prepareWorkspace: async () => ({ workdir: "/work" }),
      prepareAgent: async (context) => ({
        start: async (host) => {
          await new Promise<void>((resolve) => clock.after(1, resolve));
          this.agentsStarted++;
          this.agent = new SimulatedAgent(host, context, truth);
          return this.agent;
        },
        stop: async () => {
          this.agent = undefined;
          return {};
        },
        redact: (text) => text,
        explain: (error) => ({ code: "agent_error", message: String(error) }),
      }),
    };
    const options = { runId: "run", leftover: this.#spool, send: this.send, onWorked() {}, onSettled() {} };
    this.loop = new RunLoop(services, options);
  }
}
