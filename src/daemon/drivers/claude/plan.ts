import * as z from "zod";
import type { SessionUpdate } from "../driver.ts";
import { planUpdate } from "../updates.ts";
import type { ToolUse } from "./protocol.ts";

const Todos = z.object({ todos: z.array(z.object({ content: z.string(), status: z.string() })) });
const Created = z.object({ task: z.object({ id: z.string(), subject: z.string() }) });
const Change = z.object({ taskId: z.string(), subject: z.string().optional(), status: z.string().optional() });

/** Claude Code keeps its plan through tools: one that rewrites a list, or two that change a task at a time. */
export class ClaudePlan {
  readonly #tasks = new Map<string, { content: string; status: string }>();

  /** The plan after a tool call that succeeded, if that call changed it. */
  after({ name, input }: ToolUse, result: unknown): SessionUpdate | undefined {
    if (name === "TodoWrite") return planUpdate(Todos.parse(input).todos);
    if (name === "TaskCreate") {
      const { id, subject } = Created.parse(result).task;
      this.#tasks.set(id, { content: subject, status: "pending" });
    } else if (name === "TaskUpdate") {
      const { taskId, subject, status } = Change.parse(input);
      const task = this.#tasks.get(taskId);
      if (!task) return undefined;
      if (status === "deleted") this.#tasks.delete(taskId);
      else this.#tasks.set(taskId, { content: subject ?? task.content, status: status ?? task.status });
    } else return undefined;
    return planUpdate([...this.#tasks.values()]);
  }
}
