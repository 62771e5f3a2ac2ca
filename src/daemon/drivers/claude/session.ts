import { randomUUID } from "node:crypto";
import type { PromptBlock } from "../../../wire/content.ts";
import type { AgentSession, DriverHost, McpServer, StartOptions } from "../driver.ts";
import { applyConfig, choose } from "../options.ts";
import { partOf } from "../prompt.ts";
import { asAgentError, RpcError, RpcPeer } from "../rpc.ts";
import { diagnostic, warning } from "../updates.ts";
import { approvalHandlers } from "./approvals.ts";
import { type CallQuery, Init, Initialized, Interrupted, McpOutcome, SdkMessage, TurnResult } from "./protocol.ts";
import { ASKING_MODE, mayBypassPermissions, QuerySettings } from "./settings.ts";
import { ClaudeTranslator } from "./translator.ts";
import { ClaudeTurn } from "./turn.ts";

/** With these, and no `settingSources`, the SDK behaves as the user's own `claude` does. */
const queryOptions = {
  systemPrompt: { type: "preset", preset: "claude_code" },
  permissionMode: ASKING_MODE,
  allowDangerouslySkipPermissions: mayBypassPermissions,
  includePartialMessages: true,
};

export async function startSession(start: StartOptions, host: DriverHost): Promise<AgentSession> {
  const translator = new ClaudeTranslator(host, start.workdir);
  let handle = start.resume;
  let turn: ClaudeTurn | undefined;
  let onModeChange = (_mode: string): void => {};

  function save(sessionId: string): void {
    if (sessionId !== handle) host.report({ type: "session.saved", data: { handle: sessionId } });
    handle = sessionId;
  }

  const peer = new RpcPeer(await host.spawn(start.command), {
    requests: approvalHandlers(host, translator),
    noise: (line) => host.report(diagnostic(line)),
    notification(_method, params) {
      const message = SdkMessage.parse(params);
      // `/clear` goes on in a new session.
      if (message.subtype === "init") save(Init.parse(message).session_id);
      if (message.type === "system" && message.permissionMode) onModeChange(message.permissionMode);
      if (message.type !== "result") return translator.take(message);
      const result = TurnResult.parse(message);
      translator.count(result);
      turn?.takeResult(result, translator.lastError);
    },
  });
  const call: CallQuery = (method, args, reply) => peer.request("call", { method, args }, reply);
  const open = (session: object): Promise<Initialized> =>
    peer.request("open", { ...queryOptions, cwd: start.workdir, ...session }, Initialized);

  async function resume(sessionId: string): Promise<Initialized | undefined> {
    try {
      return await open({ resume: sessionId });
    } catch (error) {
      if (!(error instanceof RpcError)) throw error;
      host.report(diagnostic(`Resuming failed: ${error.message}`));
      return undefined;
    }
  }

  const resumed = start.resume ? await resume(start.resume) : undefined;
  const sessionId = randomUUID();
  const initialized = resumed ?? (await open({ sessionId }).catch(asAgentError));
  if (!resumed) save(sessionId);
  translator.listCommands(initialized);
  await connectServers(call, start.mcpServers, host).catch(asAgentError);

  const settings = new QuerySettings(initialized.models, call);
  const reportSettings = (): void => host.report({ type: "config.updated", data: { configOptions: settings.options } });
  await settings.refresh().catch(asAgentError);
  await applyConfig(settings, start, host);
  reportSettings();
  onModeChange = (mode) => {
    if (mode === settings.mode) return;
    settings.mode = mode;
    reportSettings();
  };

  function send(to: ClaudeTurn, blocks: PromptBlock[], priority?: "next"): void {
    const message = { role: "user", content: contentOf(blocks) };
    const uuid = randomUUID();
    to.sent(uuid);
    void peer.notify("prompt", { type: "user", uuid, message, parent_tool_use_id: null, priority });
  }

  return {
    resumed: Boolean(resumed),
    async prompt(blocks) {
      const next = new ClaudeTurn();
      send(next, blocks);
      turn = next;
      return peer.whileOpen(turn.ended);
    },
    async steer(blocks) {
      if (!turn || turn.isOver) return false;
      send(turn, blocks, "next");
      return true;
    },
    async cancel() {
      const running = turn;
      // A prompt that was still queued gets no result.
      const { cancelled } = await call("interrupt", [{ cancelQueued: true }], Interrupted).catch(asAgentError);
      running?.settle(cancelled, "cancelled");
    },
    configure: (id, value) => choose(settings, id, value).finally(reportSettings),
  };
}

/** As a call rather than an option, the bearer goes through stdin with every release of Claude Code. */
async function connectServers(call: CallQuery, servers: McpServer[], host: DriverHost): Promise<void> {
  if (servers.length === 0) return;
  const entries = servers.map(({ name, url, token }) => [
    name,
    { type: "http", url, headers: { Authorization: `Bearer ${token}` } },
  ]);
  const { errors } = await call("setMcpServers", [Object.fromEntries(entries)], McpOutcome);
  for (const [name, error] of Object.entries(errors)) {
    host.report(warning("mcp_unavailable", `The MCP server "${name}" is unavailable: ${error}`));
  }
}

function contentOf(blocks: PromptBlock[]): unknown[] {
  return blocks.map(partOf).map((part) => {
    if (part.type === "text") return part;
    return { type: "image", source: { type: "base64", media_type: part.mimeType, data: part.data } };
  });
}
