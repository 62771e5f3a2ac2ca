import { cpSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { join as shellJoin } from "shlex";
import { type Client, createClient, listAll } from "../../src/client/api.ts";
import { followEvents } from "../../src/client/events.ts";
import { nodeConnection } from "../../src/client/node.ts";
import { bareEnv, Runhold, root, tempDir } from "./process.ts";

/** The value of `--agent` for the scripted agent, with its flags. */
export function scriptedAgent(name = "scripted", ...flags: string[]) {
  return `${name}=${shellJoin([process.execPath, join(root, "test/support/scripted-agent.mjs"), ...flags])}`;
}

export interface ComputerOptions {
  name?: string;
  /** Flags of `runhold connect`. By default it offers `scripted` and `shell`. */
  flags?: string[];
  env?: Record<string, string>;
  home?: string;
  /** Where the daemon dials, such as a relay in front of the service. */
  url?: string;
  /** Whose computer it is. */
  api?: Client;
}

/** A real daemon, with a home of its own. That home is its root, and `workdir` a directory in it. */
export class Computer {
  daemon!: Runhold;
  readonly workdir: string;

  constructor(
    readonly id: string,
    readonly home: string,
    readonly env: Record<string, string>,
    readonly flags: string[],
  ) {
    this.workdir = join(home, "work");
    mkdirSync(this.workdir, { recursive: true });
  }

  async start(...flags: string[]) {
    this.daemon = new Runhold(["connect", "--json", ...this.flags, ...flags], this.env);
    await this.daemon.ready();
  }

  stop(signal?: NodeJS.Signals) {
    return this.daemon.stop(signal);
  }
}

/** A real service, as `runhold up` runs it. Call `stop` when done; it stops the computers too. */
export class Service {
  readonly home = tempDir();
  readonly computers: Computer[] = [];
  process!: Runhold;
  url = "";
  token = "";
  /** The typed client, as the admin. */
  api!: Client;

  static async start() {
    const service = new Service();
    await service.boot();
    return service;
  }

  /** After `kill`, it comes back on the same port with the same data. `program` is that of another version. */
  async boot(program?: string) {
    const port = this.url ? new URL(this.url).port : "0";
    this.process = new Runhold(
      ["up", "--json", "--no-connect", "--port", port],
      bareEnv(this.home),
      this.home,
      program,
    );
    ({ url: this.url, token: this.token } = await this.process.ready());
    this.api = this.clientFor(this.token);
  }

  kill() {
    return this.process.stop("SIGKILL");
  }

  /** A copy of the service's data, taken while it is down. */
  async copyData() {
    await this.process.stop();
    const copy = mkdtempSync(join(this.home, "copy-"));
    cpSync(join(this.home, "runhold"), copy, { recursive: true });
    await this.boot();
    return copy;
  }

  async restoreData(copy: string) {
    await this.process.stop();
    rmSync(join(this.home, "runhold"), { recursive: true });
    cpSync(copy, join(this.home, "runhold"), { recursive: true });
    await this.boot();
  }

  async stop() {
    await Promise.all(this.computers.map((computer) => computer.stop()));
    await this.process.stop();
    for (const { home } of [this, ...this.computers]) rmSync(home, { recursive: true, force: true, maxRetries: 3 });
  }

  clientFor(token: string, url = this.url) {
    return createClient(nodeConnection(url, token, ""));
  }

  async connect({
    name = "laptop",
    flags = ["--agent", scriptedAgent(), "--shell"],
    ...options
  }: ComputerOptions = {}) {
    const { home = tempDir(), url = this.url, api = this.api } = options;
    const { id, pairing } = await api.createTarget({ name });
    const computer = new Computer(id, home, { ...bareEnv(home), TMPDIR: home, ...options.env }, flags);
    this.computers.push(computer);
    await computer.start("--url", url, "--code", pairing.code);
    return computer;
  }

  /** The environment in which a `runhold` command uses this service. */
  env(overrides: Record<string, string> = {}) {
    return { ...bareEnv(this.home), RUNHOLD_URL: this.url, RUNHOLD_TOKEN: this.token, ...overrides };
  }

  /** Runs a `runhold` command to its end. */
  async cli(args: string[], { input = "", env = {}, cwd = this.home } = {}) {
    const command = new Runhold(args, this.env(env), cwd);
    command.child.stdin.end(input);
    return { code: await command.exited, stdout: command.stdout, stderr: command.stderr };
  }

  events(id: string): Promise<any[]> {
    return listAll((page) => this.api.listEvents({ id, ...page }));
  }

  /** The first event of the run that matches, whether it is in the log already or yet to come. */
  async event(id: string, matches: string | ((event: any) => boolean), after = 0): Promise<any> {
    const test = typeof matches === "string" ? (event: any) => event.type === matches : matches;
    for await (const events of followEvents(this.api.connection, id, { after })) {
      const found = events.find(test);
      if (found) return found;
    }
    throw new Error(`Run ${id} closed without the event ${matches}`);
  }

  /** Waits for a turn to end; by default, for the first. `text` is what the agent said in it. */
  async ended(id: string, turnId?: string) {
    const ending = await this.event(
      id,
      (event) => event.type === "turn.ended" && (turnId ?? event.turnId) === event.turnId,
    );
    const events = (await this.events(id)).filter((event) => event.turnId === ending.turnId);
    return { ...ending.data, events, text: agentText(events) };
  }

  /** Sends a prompt, and waits for its turn to end. */
  async turn(id: string, prompt: any) {
    return this.ended(id, (await this.api.createTurn({ id, prompt })).id);
  }
}

export function agentText(events: any[]) {
  const said = events.filter(({ type, data }) => type === "message.delta" && data.role === "agent");
  return said.map(({ data }) => data.content.text ?? "").join("");
}

/** What the scripted agent says for `count N`. */
export const counted = (n: number) => Array.from({ length: n }, (_, i) => `${i + 1} `).join("");

export const script = (...steps: object[]) => `script ${JSON.stringify(steps)}`;
