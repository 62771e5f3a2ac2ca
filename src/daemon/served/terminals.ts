import { randomUUID } from "node:crypto";
import { join } from "shlex";
import * as z from "zod";
import { ComputerError, messageOf } from "../../wire/errors.ts";
import type { DataOf } from "../../wire/events.ts";
import { confine, enforceRules, paramsOf, type ServingContext } from "./guard.ts";
import { type OpenTerminal, type Terminal, TerminalRequest } from "./terminal.ts";

const MOST_OPEN = 64;
const Named = z.object({ terminalId: z.string().max(200) });

/** The terminals of one attempt. An id from any other means nothing here. */
export class Terminals {
  readonly #context: ServingContext;
  readonly #openTerminal: OpenTerminal;
  readonly #open = new Map<string, Terminal>();
  #closed = false;

  constructor(context: ServingContext, openTerminal: OpenTerminal) {
    this.#context = context;
    this.#openTerminal = openTerminal;
  }

  async create(params: unknown): Promise<{ terminalId: string }> {
    const { workdir, recorder, room } = this.#context;
    const request = paramsOf(TerminalRequest, params);
    const command = request.args?.length ? join([request.command, ...request.args]) : request.command;
    const access = { operation: "create", command, cwd: request.cwd ?? workdir } as const;
    const terminalId = `term_${randomUUID()}`;
    try {
      const cwd = await confine(workdir, access.cwd);
      const env = request.env?.length ? request.env.map(({ name, value }) => `${name}=${value}`) : undefined;
      await enforceRules(this.#context, { title: command, kind: "execute", rawInput: { command, cwd, env } });
      if (this.#open.size >= MOST_OPEN)
        throw new ComputerError("invalid_request", `Release one of the ${MOST_OPEN} open terminals.`);
      recorder.tools.openTerminal(terminalId, command);
      const terminal = await this.#openTerminal({ ...request, cwd }, (text) => {
        recorder.tools.terminalOutput(terminalId, text);
        return room();
      });
      this.#open.set(terminalId, terminal);
    } catch (error) {
      this.#record({ ...access, allowed: false, reason: messageOf(error) });
      throw error;
    }
    this.#record({ ...access, terminalId, allowed: true });
    if (this.#closed) await this.close();
    return { terminalId };
  }

  async use(operation: keyof Terminal, params: unknown): Promise<unknown> {
    const { terminalId } = paramsOf(Named, params);
    const terminal = this.#open.get(terminalId);
    const reason = terminal ? undefined : `This run has no terminal "${terminalId}". It may have been released.`;
    this.#record({ operation, terminalId, allowed: !reason, reason });
    if (!terminal) throw new ComputerError("not_found", reason ?? "");
    try {
      return await terminal[operation]();
    } finally {
      if (operation === "release") this.#open.delete(terminalId);
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    const terminals = [...this.#open.values()];
    this.#open.clear();
    const released = Promise.allSettled(terminals.map((terminal) => terminal.release()));
    // An editor may never answer, and the attempt must end all the same.
    if (this.#context.launch.serves.terminal === "target") await released;
  }

  #record(data: DataOf<"terminal.accessed">): void {
    this.#context.recorder.record({ type: "terminal.accessed", data });
  }
}
