/** Commands as terminals, for a client that shows their output in no other form. */
import type { ToolCall } from "../../wire/content.ts";
import type { ToolEvent } from "../history/items.ts";
import { outputOf } from "../views/tool-calls.ts";

/** A terminal can only be added to, so one is cleared before output that replaces what it had. */
const RESET = "\x1bc";

const terminalContent = (terminalId: string): { type: "terminal"; terminalId: string } => ({
  type: "terminal",
  terminalId,
});

/** Rewrites `call`, which stands for the event. `open` has the calls that are terminals, and is kept current. */
export function showAsTerminal(call: ToolCall, { type, data }: ToolEvent, open: Set<string>): void {
  const { toolCallId: terminal_id } = call;
  const opens = data.kind === "execute" && !open.has(terminal_id) && type !== "tool.result";
  if (!opens && !open.has(terminal_id)) return;
  open.add(terminal_id);
  const meta: Record<string, object> = opens ? { terminal_info: { terminal_id } } : {};
  const replaced = data.content ? (opens ? "" : RESET) + outputOf(data) : "";
  const output = replaced + (type === "tool.update" ? (data.appendedText ?? "") : "");
  if (output) meta.terminal_output = { terminal_id, data: output };
  if (type === "tool.result") {
    const { exitCode = data.status === "completed" ? 0 : 1 } = (data.rawOutput ?? {}) as { exitCode?: unknown };
    meta.terminal_exit = { terminal_id, exit_code: exitCode };
    open.delete(terminal_id);
  }
  call.content = [terminalContent(terminal_id)];
  call._meta = { ...(call._meta as object), ...meta };
}
