import { homedir } from "node:os";
import type { ComputerQuery, ImportedSession } from "../../wire/control.ts";
import type { AgentSessionInfo, AgentSessions } from "../../wire/forks.ts";
import { limits } from "../../wire/limits.ts";
import { within } from "../clock.ts";
import { AgentError, type StoredSessions } from "../drivers/driver.ts";
import type { Catalog } from "../launchers/catalog.ts";
import { locate } from "../launchers/locate.ts";
import { readLines } from "../process/lines.ts";
import type { Supervisor } from "../process/supervisor.ts";
import { systemClock } from "../system-clock.ts";
import { absolutePath, leadsInside } from "../workspace/paths.ts";
import { PastTurns } from "./past-turns.ts";

/** The service waits 30 s. */
const READ_WITHIN_MS = 28_000;

export interface SessionReaderOptions {
  catalog: Catalog;
  supervisor: Supervisor;
  roots: string[];
  computer(): string;
}

/** Lists and reads the conversations that this computer's agents have had by themselves, within its roots. */
export class SessionReader {
  constructor(private readonly options: SessionReaderOptions) {}

  async answer(
    query: Extract<ComputerQuery, { type: "sessions" | "session" }>,
  ): Promise<AgentSessions | ImportedSession> {
    const { catalog, supervisor, computer } = this.options;
    const launcher = await catalog.find(query.launcher, computer());
    const { path, env } = await locate(launcher.command.program, launcher.env);
    const command = { program: path, args: launcher.command.args, env: { ...env, ...launcher.command.env } };
    const { child, end } = await supervisor.spawn(command, env.HOME ?? homedir());
    child.stderr.resume();
    const send = (line: string): Promise<void> => new Promise((sent) => child.stdin.write(`${line}\n`, () => sent()));
    const lines = readLines(child.stdout, 4 * limits.agentLineBytes, () => {});
    const reading = launcher.driver
      .storedSessions({ send, lines })
      .then<AgentSessions | ImportedSession>(async (stored) => {
        if (query.type === "session") return this.#read(stored, query.id);
        const all = await this.#list(stored, query.workdir && absolutePath(query.workdir));
        const items = all.slice(0, limits.listedConversations);
        return { items, more: all.length > items.length, next: null };
      });
    const answer = await within(systemClock, READ_WITHIN_MS, reading).finally(() => void end());
    if (answer) return answer;
    throw new AgentError("computer_failed", `"${launcher.name}" did not give its conversations in time. Try again.`);
  }

  async #list(stored: StoredSessions, workdir?: string): Promise<AgentSessionInfo[]> {
    const sessions = await stored.list(workdir);
    const admitted = await Promise.all(sessions.map((session) => leadsInside(this.options.roots, session.workdir)));
    return sessions
      .filter((_, index) => admitted[index])
      .map((it) => ({ ...it, title: it.title?.slice(0, 200).toWellFormed() || null }));
  }

  async #read(stored: StoredSessions, id: string): Promise<ImportedSession> {
    const session = (await this.#list(stored)).find((it) => it.id.toLowerCase() === id.toLowerCase());
    if (!session)
      throw new AgentError(
        "not_found",
        `The agent has no conversation "${id}" within the computer's roots. List them with: runhold import`,
      );
    const turns = new PastTurns();
    const anchor = await stored.replay(session, turns);
    const titled = session.title ? [{ type: "session.titled", data: { title: session.title } } as const] : [];
    return { workdir: session.workdir, anchor, reports: [...titled, ...turns.finish()] };
  }
}
