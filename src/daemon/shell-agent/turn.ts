import { randomUUID } from "node:crypto";
import type {
  AgentContext,
  PermissionOption,
  RequestPermissionRequest,
  SessionUpdate,
  StopReason,
} from "@agentclientprotocol/sdk";
import { runCommand } from "./command.ts";

interface ShellTurn {
  client: AgentContext;
  sessionId: string;
  cwd: string;
  command: string;
  /** Aborts when the turn is cancelled or the client is gone. */
  stopped: AbortSignal;
}

const options: PermissionOption[] = [
  { optionId: "allow", name: "Run", kind: "allow_once" },
  { optionId: "reject", name: "Don't run", kind: "reject_once" },
];

export async function runTurn({ client, sessionId, cwd, command, stopped }: ShellTurn): Promise<StopReason> {
  const toolCallId = randomUUID();
  const toolCall = { toolCallId, title: command, kind: "execute", rawInput: { command, cwd } } as const;
  const send = (update: SessionUpdate): Promise<void> => client.notify("session/update", { sessionId, update });
  const progress = { sessionUpdate: "tool_call_update", toolCallId } as const;

  async function end(succeeded: boolean, summary: string, rawOutput?: unknown): Promise<StopReason> {
    await send({ ...progress, status: succeeded ? "completed" : "failed", rawOutput });
    if (stopped.aborted) return "cancelled";
    await send({ sessionUpdate: "agent_message_chunk", content: { type: "text", text: summary } });
    return "end_turn";
  }

  await send({ sessionUpdate: "tool_call", ...toolCall, status: "pending" });
  const question: RequestPermissionRequest = { sessionId, toolCall, options };
  const { outcome } = await client.request("session/request_permission", question);
  const allowed = outcome.outcome === "selected" && outcome.optionId === "allow";
  if (!allowed || stopped.aborted) return end(false, "The command was not allowed, so it did not run.");

  await send({ ...progress, status: "in_progress" });
  // In ACP v1 new content replaces the old, so output goes in the appending form that editors know from codex-acp.
  const exit = await runCommand(command, cwd, stopped, (data) =>
    send({ ...progress, _meta: { terminal_output_delta: { terminal_id: toolCallId, data } } }),
  );
  return end(exit.exitCode === 0, exit.signal ? `Ended by ${exit.signal}.` : `Exit code ${exit.exitCode}.`, exit);
}
