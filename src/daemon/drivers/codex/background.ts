import * as z from "zod";
import { textContent } from "../../../domain/views/tool-calls.ts";
import type { DriverHost, TaskEnding } from "../driver.ts";
import { ifRefused, type RpcPeer } from "../rpc.ts";
import * as codex from "./protocol.ts";
import { type CodexTranslator, describeError } from "./translator.ts";

interface SubAgent {
  toolCallId: string;
  turnId?: string;
  lastMessage?: string;
  stopWanted?: boolean;
}

/**
 * Codex's background work. A sub-agent is a thread of its own, and is a task for as long as it has a turn.
 * A command becomes a task if it is still running when the turn that started it completes.
 */
export class CodexBackground {
  /** These two are keyed by thread. */
  readonly #subAgents = new Map<string, SubAgent>();
  readonly #names = new Map<string, string>();
  /** Running commands, by the id of their item. */
  readonly #commands = new Map<string, { threadId: string; isTask: boolean }>();

  constructor(
    private readonly peer: RpcPeer,
    private readonly mainThreadId: string,
    private readonly host: DriverHost,
    private readonly translator: CodexTranslator,
  ) {}

  /** The call under which a thread's steps are shown, if it is a sub-agent's. */
  parentCallOf(threadId: string | null | undefined): string | undefined {
    return this.#subAgents.get(threadId ?? "")?.toolCallId;
  }

  take(method: string, params: unknown, threadId: string): void {
    if (method === "item/started") this.#itemStarted(codex.AboutItem.parse(params).item, threadId);
    else if (method === "item/completed") this.#itemCompleted(codex.AboutItem.parse(params).item, threadId);
    else if (method === "turn/completed") this.#turnCompleted(codex.AboutTurn.parse(params).turn, threadId);
    else if (method === "turn/started" && threadId !== this.mainThreadId) {
      const turnId = codex.AboutTurn.parse(params).turn.id;
      // A follow-up task, and a sub-agent of an older model, begin without a `subAgentActivity` item.
      const subAgent = this.#subAgents.get(threadId) ?? this.#startSubAgent(threadId, `sub-agent-${turnId}`);
      subAgent.turnId = turnId;
      if (subAgent.stopWanted) this.stop(threadId).catch(() => {});
    }
  }

  async stop(id: string): Promise<void> {
    const subAgent = this.#subAgents.get(id);
    const command = this.#commands.get(id);
    if (subAgent) {
      subAgent.stopWanted = true;
      if (subAgent.turnId)
        await this.peer.request("turn/interrupt", { threadId: id, turnId: subAgent.turnId }, z.unknown());
    } else if (command && (await this.#terminate(command.threadId, (itemId) => itemId === id))) {
      this.#endCommand(id, { status: "stopped" });
    }
  }

  /** An interrupt leaves the turn's commands running. This ends them, and spares those of earlier turns if it can. */
  async killInterruptedCommands(threadId: string): Promise<void> {
    if (await this.#terminate(threadId, (itemId) => !this.#commands.get(itemId)?.isTask)) return;
    await this.peer.request("thread/backgroundTerminals/clean", { threadId }, z.unknown()).catch(ifRefused(undefined));
    const reason = "Cancelling a turn stops every command in this version of Codex.";
    for (const [id, command] of this.#commands) {
      if (command.threadId === threadId) this.#endCommand(id, { status: "stopped", reason });
    }
  }

  /** False if Codex refuses, as a version that cannot end single commands does. */
  async #terminate(threadId: string, matches: (itemId: string) => boolean, cursor?: string): Promise<boolean> {
    try {
      const page = await this.peer.request("thread/backgroundTerminals/list", { threadId, cursor }, codex.TerminalPage);
      const restEnded = !page.nextCursor || (await this.#terminate(threadId, matches, page.nextCursor));
      for (const { processId } of page.data.filter(({ itemId }) => matches(itemId))) {
        await this.peer.request("thread/backgroundTerminals/terminate", { threadId, processId }, z.unknown());
      }
      return restEnded;
    } catch (error) {
      return ifRefused(false)(error);
    }
  }

  #itemStarted(item: codex.Item, threadId: string): void {
    if (item.type === "commandExecution") this.#commands.set(item.id, { threadId, isTask: false });
    if (item.type !== "subAgentActivity") return;
    const { kind, agentThreadId, agentPath } = codex.SubAgentActivity.parse(item);
    const isNew = !this.#names.has(agentThreadId);
    this.#names.set(agentThreadId, agentPath.replace(/^\/root\//, ""));
    if (kind === "started" && isNew) this.#startSubAgent(agentThreadId, item.id, this.parentCallOf(threadId));
  }

  #itemCompleted(item: codex.Item, threadId: string): void {
    const subAgent = this.#subAgents.get(threadId);
    if (subAgent && item.type === "agentMessage") subAgent.lastMessage = codex.MessageItem.parse(item).text;
    this.#endCommand(item.id, { status: item.status === "completed" ? "completed" : "failed" });
  }

  #endCommand(id: string, ending: TaskEnding): void {
    if (this.#commands.get(id)?.isTask) this.host.taskEnded(id, ending);
    this.#commands.delete(id);
  }

  #startSubAgent(threadId: string, toolCallId: string, parentToolCallId?: string): SubAgent {
    const title = this.#names.get(threadId) ?? "Sub-agent";
    const subAgent = { toolCallId };
    this.#names.set(threadId, title);
    this.#subAgents.set(threadId, subAgent);
    const call = { toolCallId, parentToolCallId, kind: "think", title: `Agent ${title}`, status: "in_progress" };
    this.host.update({ sessionUpdate: "tool_call", ...call });
    this.host.taskStarted({ id: threadId, title, kind: "agent", toolCallId });
    return subAgent;
  }

  #turnCompleted({ id: turnId, status, error }: codex.CodexTurn, threadId: string): void {
    for (const [id, command] of this.#commands) {
      if (command.threadId !== threadId || command.isTask) continue;
      command.isTask = status !== "interrupted";
      const title = this.translator.openCalls.get(id)?.title ?? "Command";
      if (command.isTask) this.host.taskStarted({ id, title, kind: "command", toolCallId: id });
      else this.#commands.delete(id);
    }

    const subAgent = this.#subAgents.get(threadId);
    if (!subAgent) return;
    if (status !== "interrupted") {
      const summary = error ? describeError(error) : subAgent.lastMessage;
      this.#endSubAgent(threadId, subAgent, status === "completed" ? "completed" : "failed", summary);
      return;
    }
    // If the commands cannot be killed Codex has exited, and the end of the attempt reports the task.
    this.killInterruptedCommands(threadId).then(
      () => subAgent.turnId === turnId && this.#endSubAgent(threadId, subAgent, "stopped"),
      () => {},
    );
  }

  #endSubAgent(threadId: string, { toolCallId }: SubAgent, status: TaskEnding["status"], summary?: string): void {
    this.#subAgents.delete(threadId);
    const result = {
      toolCallId,
      status: status === "completed" ? status : "failed",
      content: summary ? [textContent(summary)] : undefined,
    };
    this.host.update({ sessionUpdate: "tool_call_update", ...result });
    this.host.taskEnded(threadId, { status });
  }
}
