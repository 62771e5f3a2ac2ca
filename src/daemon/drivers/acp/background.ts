import type { BackgroundTask } from "../../../wire/events.ts";
import type { DriverHost, SessionUpdate, TaskEnding } from "../driver.ts";
import type { AcpOwnTurn } from "./own-turn.ts";
import { ClaudeCallMeta, CodexActivity, TaskSpawned, TaskState } from "./protocol.ts";

const SUB_AGENT_TYPES = new Set<unknown>(["agent", "workflow"]);

const endStates = new Map<string, TaskEnding["status"]>([
  ["completed", "completed"],
  ["failed", "failed"],
  ["stopped", "stopped"],
  ["interrupted", "stopped"],
]);

/** Background work, as far as an ACP agent reports it through extensions. */
export class AcpBackground {
  /** The task by which claude-acp marks a turn that Claude Code began by itself. */
  ownTurnTaskId?: string;
  /** Whether a sub-agent has been launched or has taken a step since this was last reset. */
  sawSubAgent = false;
  readonly #tasks = new Map<string, BackgroundTask>();
  /** claude-acp's calls that launched a sub-agent. Their result is a note meant only for the model. */
  readonly #launches = new Set<unknown>();
  /** codex-acp's calls that only mark a sub-agent's start or end. The task's own reports replace their updates. */
  readonly #markers = new Set<unknown>();

  constructor(
    private readonly host: DriverHost,
    private readonly ownTurn: AcpOwnTurn,
  ) {}

  /** Whether a call started a task that is still running. */
  owns(toolCallId: unknown): boolean {
    return toolCallId !== undefined && [...this.#tasks.values()].some((task) => task.toolCallId === toolCallId);
  }

  /** Returns the update as it should be recorded, or undefined if it has been dealt with here. */
  take(update: SessionUpdate): SessionUpdate | undefined {
    switch (update.sessionUpdate) {
      case "async_task_spawned":
        return void this.#spawned(update);
      case "async_task_state_update":
        return void this.#stateChanged(update);
      case "async_task_progress":
        return undefined;
      case "tool_call":
      case "tool_call_update":
        return this.#isCodexMarker(update) ? undefined : this.#withClaudeMeta(update);
      default:
        return update;
    }
  }

  endAll(reason: string): void {
    for (const id of this.#tasks.keys()) this.#end(id, { status: "stopped", reason });
  }

  #start(task: BackgroundTask): void {
    this.#tasks.set(task.id, task);
    this.ownTurn.release(task.toolCallId);
    this.host.taskStarted(task);
  }

  #end(id: string, ending: TaskEnding): void {
    this.#tasks.delete(id);
    this.host.taskEnded(id, ending);
  }

  #spawned(update: SessionUpdate): void {
    const { asyncTaskId: id, name: title, taskType, toolCallId } = TaskSpawned.parse(update);
    if (taskType === "turn") {
      this.ownTurnTaskId = id;
      this.ownTurn.start();
      this.ownTurn.hold(id);
    } else this.#start({ id, title, kind: SUB_AGENT_TYPES.has(taskType) ? "agent" : "command", toolCallId });
  }

  #stateChanged(update: SessionUpdate): void {
    const { asyncTaskId: id, state } = TaskState.parse(update);
    const status = endStates.get(state);
    if (!status) return;
    if (id === this.ownTurnTaskId) {
      this.ownTurnTaskId = undefined;
      this.ownTurn.end(status === "stopped" ? "cancelled" : "end_turn");
    } else this.#end(id, { status, replyFollows: status !== "stopped" });
  }

  #isCodexMarker({ sessionUpdate, toolCallId, rawInput, status }: SessionUpdate): boolean {
    if (this.#markers.has(toolCallId)) return status === "in_progress" || this.#markers.delete(toolCallId);
    const activity = sessionUpdate === "tool_call" ? CodexActivity.parse(rawInput) : undefined;
    if (!activity) return false;
    const { agentThreadId: id, agentPath, activityKind } = activity;
    const ending = endStates.get(activityKind);
    // codex-acp says nothing when a sub-agent fails. As a task of kind "agent", one that did would keep the run running.
    if (ending) this.#end(id, { status: ending });
    else if (activityKind === "started")
      this.#start({ id, title: agentPath.replace(/^\/root\//, ""), kind: "command" });
    else return false;
    this.#markers.add(toolCallId);
    return true;
  }

  #withClaudeMeta(update: SessionUpdate): SessionUpdate {
    const meta = update._meta ? ClaudeCallMeta.parse(update._meta)?.claudeCode : undefined;
    if (meta?.toolResponse?.isAsync) this.#launches.add(update.toolCallId);
    this.sawSubAgent ||= this.#launches.has(update.toolCallId) || meta?.parentToolUseId !== undefined;
    if (update.status === "completed" && this.#launches.delete(update.toolCallId)) {
      return { ...update, content: undefined, rawOutput: undefined };
    }
    return meta?.parentToolUseId ? { ...update, parentToolCallId: meta.parentToolUseId } : update;
  }
}
