import { homedir } from "node:os";
import { quote } from "shlex";
import { ruleWarnings } from "../domain/policy/reach.ts";
import type { ClientCall } from "../wire/daemon-api.ts";
import { ComputerError, failureOf, messageOf } from "../wire/errors.ts";
import type { Failure } from "../wire/events.ts";
import { AgentChild } from "./agent-child.ts";
import type { AgentPlace, AgentSession, DriverHost, ProgramCommand, StartOptions } from "./drivers/driver.ts";
import { Sandbox, type SandboxSettings } from "./guard/sandbox.ts";
import type { FolderTrust } from "./guard/trust.ts";
import { converse } from "./launchers/converse.ts";
import type { ReadyLauncher } from "./launchers/discover.ts";
import { locate } from "./launchers/locate.ts";
import { Redactor } from "./launchers/redact.ts";
import type { Supervised, Supervisor } from "./process/supervisor.ts";
import type { AgentContext, AgentExit, SupervisedAgent } from "./run/services.ts";
import { clientTerminals } from "./served/client-terminal.ts";
import { readTextFile, writeTextFile } from "./served/files.ts";
import type { ServingContext } from "./served/guard.ts";
import { localTerminals } from "./served/local-terminal.ts";
import { runToEnd } from "./served/run-to-end.ts";
import type { OpenTerminal } from "./served/terminal.ts";
import { Terminals } from "./served/terminals.ts";
import { directoryIdentity } from "./shared/roots.ts";
import { Seat } from "./terminal/seat.ts";
import type { Seats } from "./terminal/seats.ts";

export interface LocalAgentOptions {
  launcher: ReadyLauncher;
  supervisor: Supervisor;
  serviceUrl: string;
  computer: string;
  trust: FolderTrust;
  seats: Seats;
  attachments: string;
  sandbox?: SandboxSettings;
}

/** Joins a launcher's driver to a real process, real files and real terminals. */
export class LocalAgent implements SupervisedAgent {
  readonly #context: AgentContext;
  readonly #options: LocalAgentOptions;
  readonly #redactor = new Redactor();
  readonly #directory?: string;
  #child?: Promise<AgentChild>;
  #terminals?: Terminals;
  #seat?: Promise<Seat>;
  #sandbox?: Sandbox;
  #distrustsFolder = false;
  #restrictingEnv?: Record<string, string>;
  #stopped = false;

  constructor(context: AgentContext, options: LocalAgentOptions) {
    this.#context = context;
    this.#options = options;
    this.#directory = directoryIdentity(context.workdir);
    this.#redactor.hidePathsOf(options.launcher.command);
    for (const { token } of context.launch.mcpServers) this.#redactor.hideSecret(token);
  }

  hasLostDirectory(): boolean {
    return directoryIdentity(this.#context.workdir) !== this.#directory;
  }

  async prepare(): Promise<void> {
    const { launcher, sandbox } = this.#options;
    const { launch, workdir, permissions, recorder } = this.#context;
    const place = { workdir, env: launcher.env, home: launcher.env.HOME ?? homedir() };
    const { denials } = permissions.rulebook;
    const warn = (message: string): void => recorder.notify("warning", "rule_not_enforced", message);
    if (!launch.hasHistory) ruleWarnings({ ...launch, sandboxed: sandbox !== undefined }).forEach(warn);
    if (!launch.hasHistory && launcher.traits?.neverAsks) {
      recorder.notify("warning", "never_asks", `"${launcher.name}" runs commands and edits files without asking.`);
    }
    await this.#checkTrust(place);
    this.#restrictingEnv = await launcher.cli?.restrictingEnv?.(denials, place, launcher.cli.path);
    if (!sandbox) return;
    this.#sandbox = await Sandbox.open(sandbox, { place, state: launcher.traits?.state?.(place), denials, warn });
    if (this.#stopped) await this.#sandbox.close();
  }

  start(host: Omit<DriverHost, "spawn" | "withHelper" | "serve">): Promise<AgentSession> {
    const { launcher, serviceUrl } = this.#options;
    const { launch, workdir, callRun, permissions } = this.#context;
    const { serves, resume, anchor, config } = launch;
    const serving = { ...this.#context, sandbox: this.#sandbox };

    const open = serves.terminal === "client" ? clientTerminals(callRun) : this.#localTerminals();
    const terminals = new Terminals(serving, open);
    this.#terminals = terminals;
    const offers = { fs: serves.fs !== "none" && !launcher.traits?.usesOwnFiles, terminal: serves.terminal !== "none" };
    const mcpServers = launch.mcpServers.map(({ name, path, token }) => {
      // Joined as text rather than resolved as a URL, so that no path can name another host.
      return { name, token, url: `${serviceUrl}/${path.replace(/^\//, "")}` };
    });
    const restrictions = { denials: permissions.rulebook.denials, distrustsFolder: this.#distrustsFolder };
    const programs = launcher.cli && { cliPath: launcher.cli.path, companionDir: launcher.cli.companionDir };
    const options = {
      programs,
      command: launcher.command,
      workdir,
      resume,
      anchor,
      config,
      mcpServers,
      offers,
      ...restrictions,
      attachments: this.#options.attachments,
    };
    const whole: DriverHost = {
      ...host,
      spawn: (command, { onTrial = false } = {}) => (this.#child = this.#spawn(command, onTrial, this.#child)),
      withHelper: (use) => converse(this.#options.supervisor, launcher, use),
      serve: (method, params) => serve(serving, terminals, method, params),
    };
    return launch.inTerminal ? this.#startInTerminal(options, whole) : launcher.driver.start(options, whole);
  }

  async #startInTerminal(options: StartOptions, host: DriverHost): Promise<AgentSession> {
    const { launcher, seats, sandbox, computer } = this.#options;
    const { runId, launch, workdir, onExit: onLeft } = this.#context;
    if (!launcher.driver.startInTerminal || !launcher.cli)
      throw new ComputerError("no_terminal", `Runhold cannot open the terminal of "${launcher.name}".`);
    if (sandbox)
      throw new ComputerError(
        "no_terminal",
        `"${computer}" keeps its agents in a sandbox, which a terminal would be outside of.`,
      );
    const { hasHistory } = launch;
    this.#seat = Seat.open({ cliPath: launcher.cli.path, hasHistory, seats, runId, workdir, onLeft });
    return launcher.driver.startInTerminal(options, host, await this.#seat);
  }

  runCommand(
    command: string,
    cwd: string,
    signal: AbortSignal,
    show: (text: string) => void,
  ): Promise<string | undefined> {
    return runToEnd(this.#localTerminals(), { command, cwd }, signal, (text) => {
      show(text);
      return this.#context.room();
    });
  }

  async detachedProcesses(): Promise<string[]> {
    this.#stopped = true;
    const found = await this.#child?.then((child) => child.detached()).catch(() => []);
    return (found ?? []).map(({ name, pid }) => `${name} (process ${pid})`);
  }

  async stop(): Promise<AgentExit> {
    this.#stopped = true;
    await this.#seat?.then((seat) => seat.close()).catch(() => {});
    const child = await this.#child?.catch(() => undefined);
    const [exit] = await Promise.all([child?.stop(), this.#terminals?.close()]);
    await this.#sandbox?.close();
    return { ...exit, stderr: exit?.stderr && this.redact(exit.stderr) };
  }

  redact(text: string): string {
    return this.#redactor.redact(text);
  }

  explain(error: unknown): Failure {
    const { launcher, computer } = this.#options;
    const { code } = failureOf(error, "agent_error");
    const message = this.redact(messageOf(error));
    if (code !== "not_signed_in") return { code, message };
    const how = launcher.cli ? `with: ${launcher.cli.login.signInCommand}` : "with the agent's own login command";
    return { code, message: `"${launcher.name}" is not signed in on "${computer}" (${message}). Sign in there ${how}` };
  }

  async #checkTrust(place: AgentPlace): Promise<void> {
    const { launcher, trust, computer } = this.#options;
    const { permissions, recorder } = this.#context;
    const commands = launcher.cli?.folderCommands;
    if (!commands) return;
    const folder = await trust.distrusted(commands, place, async (call, options) => {
      const outcome = await permissions.askPerson(call, options);
      recorder.tools.update({ toolCallId: call.toolCallId, status: "completed" });
      return outcome;
    });
    if (folder === undefined) return;
    const fix = `To trust it, run this on "${computer}": runhold trust ${quote(place.workdir)}`;
    if (!commands.canBeLeftOut) {
      const problem = `${folder} is not trusted, and "${launcher.name}" cannot start there without running its commands.`;
      throw new ComputerError("folder_not_trusted", `${problem} ${fix}`);
    }
    this.#distrustsFolder = true;
    const effect = `${folder} is not trusted, so its settings, hooks, MCP servers and instructions are left out.`;
    recorder.notify("warning", "folder_not_trusted", `${effect} ${fix}`);
  }

  #localTerminals(): OpenTerminal {
    const { launcher, supervisor } = this.#options;
    const spawner = { spawn: this.#supervise.bind(this), expectChange: () => supervisor.expectChange() };
    return localTerminals(spawner, launcher.env);
  }

  #supervise(command: ProgramCommand, cwd: string): Promise<Supervised> {
    return this.#options.supervisor.spawn(this.#sandbox?.confine(command, cwd) ?? command, cwd);
  }

  async #spawn(command: ProgramCommand, onTrial: boolean, replaced?: Promise<AgentChild>): Promise<AgentChild> {
    await (await replaced)?.stop();
    const { launcher, supervisor, computer } = this.#options;
    try {
      if (this.#stopped) throw new ComputerError("agent_exited", "It was stopped.");
      if (launcher.cli) await locate(launcher.cli.path, launcher.env);
      const { path, env } = await locate(command.program, launcher.env);
      this.#redactor.hidePathsOf({ ...command, program: path });
      const located = {
        program: path,
        args: command.args,
        env: { ...env, PWD: this.#context.workdir, ...command.env, ...this.#restrictingEnv },
      };
      return new AgentChild(await this.#supervise(located, this.#context.workdir), supervisor, this.#context, onTrial);
    } catch (error) {
      const { code, message } = failureOf(error, "start_failed");
      throw new ComputerError(code, `"${launcher.name}" cannot start on "${computer}". ${message}`);
    }
  }
}

function serve(
  context: ServingContext,
  terminals: Terminals,
  method: ClientCall["method"],
  params: unknown,
): Promise<unknown> {
  switch (method) {
    case "fs/read_text_file":
      return readTextFile(context, params);
    case "fs/write_text_file":
      return writeTextFile(context, params);
    case "terminal/create":
      return terminals.create(params);
    case "terminal/output":
      return terminals.use("output", params);
    case "terminal/wait_for_exit":
      return terminals.use("wait_for_exit", params);
    case "terminal/kill":
      return terminals.use("kill", params);
    case "terminal/release":
      return terminals.use("release", params);
  }
}
