import { messageOf } from "../wire/errors.ts";
import type { Failure } from "../wire/events.ts";
import type { ClientCall } from "../wire/link.ts";
import { AgentError, type AgentSession, type DriverHost, type ProgramCommand } from "./drivers/driver.ts";
import type { ReadyLauncher } from "./launchers/discover.ts";
import { locate } from "./launchers/locate.ts";
import { Redactor } from "./launchers/redact.ts";
import { AgentChild } from "./process/agent-child.ts";
import type { Supervisor } from "./process/supervisor.ts";
import type { AgentContext, AgentExit, SupervisedAgent } from "./run/services.ts";
import { clientTerminals } from "./served/client-terminal.ts";
import { readTextFile, writeTextFile } from "./served/files.ts";
import type { ServingContext } from "./served/guard.ts";
import { localTerminals } from "./served/local-terminal.ts";
import { Terminals } from "./served/terminals.ts";

export interface LocalAgentOptions {
  launcher: ReadyLauncher;
  supervisor: Supervisor;
  serviceUrl: string;
  computer: string;
}

/** Joins a launcher's driver to a real process, real files and real terminals. */
export class LocalAgent implements SupervisedAgent {
  readonly #context: AgentContext;
  readonly #options: LocalAgentOptions;
  readonly #redactor = new Redactor();
  #child?: Promise<AgentChild>;
  #terminals?: Terminals;
  #stopped = false;

  constructor(context: AgentContext, options: LocalAgentOptions) {
    this.#context = context;
    this.#options = options;
    this.#redactor.hidePathsOf(options.launcher.command);
    for (const { token } of context.launch.mcpServers) this.#redactor.hideSecret(token);
  }

  start(host: Omit<DriverHost, "spawn" | "serve">): Promise<AgentSession> {
    const { launcher, supervisor, serviceUrl } = this.#options;
    const { launch, workdir, callClient } = this.#context;
    const { serves, resume, config } = launch;
    const serving = this.#context;
    const open = serves.terminal === "client" ? clientTerminals(callClient) : localTerminals(supervisor, launcher.env);
    const terminals = new Terminals(serving, open);
    this.#terminals = terminals;
    const offers = { fs: serves.fs !== "none", terminal: serves.terminal !== "none" };
    const mcpServers = launch.mcpServers.map(({ name, path, token }) => {
      // Joined as text rather than resolved as a URL, so that no path can name another host.
      return { name, token, url: `${serviceUrl}/${path.replace(/^\//, "")}` };
    });
    return launcher.driver.start(
      { command: launcher.command, workdir, resume, config, mcpServers, offers },
      {
        ...host,
        spawn: (command) => (this.#child = this.#spawn(command)),
        serve: (method, params) => serve(serving, terminals, method, params),
      },
    );
  }

  async stop(): Promise<AgentExit> {
    this.#stopped = true;
    const child = await this.#child?.catch(() => undefined);
    const [exit] = await Promise.all([child?.stop(), this.#terminals?.close()]);
    return { ...exit, stderr: exit?.stderr && this.redact(exit.stderr) };
  }

  redact(text: string): string {
    return this.#redactor.redact(text);
  }

  explain(error: unknown): Failure {
    const { launcher, computer } = this.#options;
    const code = error instanceof AgentError ? error.code : "agent_error";
    const message = this.redact(messageOf(error));
    if (code !== "not_signed_in") return { code, message };
    const how = launcher.cli ? `with: ${launcher.cli.login.signInCommand}` : "with the agent's own login command";
    return { code, message: `"${launcher.name}" is not signed in on "${computer}" (${message}). Sign in there ${how}` };
  }

  async #spawn(command: ProgramCommand): Promise<AgentChild> {
    const { launcher, supervisor, computer } = this.#options;
    try {
      if (this.#stopped) throw new AgentError("agent_exited", "It was stopped.");
      if (launcher.cli) await locate(launcher.cli.path, launcher.env);
      const { path, env } = await locate(command.program, launcher.env);
      this.#redactor.hidePathsOf({ ...command, program: path });
      const located = {
        program: path,
        args: command.args,
        env: { ...env, PWD: this.#context.workdir, ...command.env },
      };
      return new AgentChild(await supervisor.spawn(located, this.#context.workdir), supervisor, this.#context);
    } catch (error) {
      const code = error instanceof AgentError ? error.code : "start_failed";
      throw new AgentError(code, `"${launcher.name}" cannot start on "${computer}". ${messageOf(error)}`);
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
