import type { BackgroundTask } from "../../../wire/events.ts";
import type { Narrator, TaskEnding } from "../driver.ts";
import { type SdkMessage, TaskNotification, TaskStarted, TaskUpdated } from "./protocol.ts";

/** The types of task that end by themselves. Any other, such as a shell command or a monitor, may run for ever. */
const SUB_AGENT_TYPES = new Set<unknown>(["local_agent", "remote_agent", "local_workflow"]);

type FinishCall = (toolCallId: string, status: TaskEnding["status"], summary: string | undefined) => void;

/** Claude Code's tasks. It also calls work a task while a tool call waits for it, and that is not reported. */
export class ClaudeTasks {
  readonly #tasks = new Map<string, { task: BackgroundTask; inBackground: boolean }>();
  #hasNews = false;

  constructor(
    private readonly host: Narrator,
    private readonly finishCall: FinishCall,
  ) {}

  /** The call that started a task. */
  callOf(taskId: string | null | undefined): string | undefined {
    return this.#tasks.get(taskId ?? "")?.task.toolCallId;
  }

  /** Whether a call started a sub-agent that is still at work in the background. */
  keepsOpen(toolCallId: string): boolean {
    return this.#subAgents().some((task) => task.toolCallId === toolCallId);
  }

  /** Whether the last background sub-agent has ended since this was last asked, so that a reply may be on its way. */
  takeNews(): boolean {
    const hadNews = this.#hasNews;
    this.#hasNews = false;
    return hadNews && this.#subAgents().length === 0;
  }

  started(message: SdkMessage): void {
    const { task_id: id, tool_use_id, description, task_type, is_backgrounded, ambient } = TaskStarted.parse(message);
    if (ambient) return;
    const kind = SUB_AGENT_TYPES.has(task_type) ? "agent" : "command";
    this.#tasks.set(id, { task: { id, title: description, kind, toolCallId: tool_use_id }, inBackground: false });
    if (is_backgrounded) this.#moveToBackground(id);
  }

  updated(message: SdkMessage): void {
    const { task_id: id, patch } = TaskUpdated.parse(message);
    if (patch.is_backgrounded) this.#moveToBackground(id);
    if (patch.status === "killed") this.#end(id, "stopped");
  }

  notified(message: SdkMessage): void {
    const { task_id: id, status, summary } = TaskNotification.parse(message);
    this.#end(id, status, summary);
  }

  #subAgents(): BackgroundTask[] {
    return [...this.#tasks.values()].flatMap(({ task, inBackground }) =>
      inBackground && task.kind === "agent" ? [task] : [],
    );
  }

  #moveToBackground(id: string): void {
    const known = this.#tasks.get(id);
    if (!known) return;
    known.inBackground = true;
    this.host.taskStarted(known.task);
  }

  #end(id: string, status: TaskEnding["status"], summary?: string): void {
    const known = this.#tasks.get(id);
    this.#tasks.delete(id);
    if (!known?.inBackground) return;
    const { kind, toolCallId } = known.task;
    const replyFollows = kind === "agent" && status !== "stopped";
    this.#hasNews ||= replyFollows;
    if (toolCallId) this.finishCall(toolCallId, status, status === "stopped" ? undefined : summary);
    this.host.taskEnded(id, { status, replyFollows });
  }
}
