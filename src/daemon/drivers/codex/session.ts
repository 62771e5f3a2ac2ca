import type { AgentSession, DriverHost, StartOptions } from "../driver.ts";
import { applyConfig, choose } from "../options.ts";
import { asAgentError, RpcPeer, Withdrawal } from "../rpc.ts";
import { diagnostic } from "../updates.ts";
import { approvalHandlers } from "./approvals.ts";
import { AboutThread } from "./protocol.ts";
import { openThread } from "./thread.ts";
import { CodexTranslator } from "./translator.ts";
import { CodexTurns } from "./turns.ts";

export async function startSession(start: StartOptions, host: DriverHost): Promise<AgentSession> {
  const translator = new CodexTranslator(host);
  let open: { threadId: string; turns: CodexTurns } | undefined;

  const peer: RpcPeer = new RpcPeer(await host.spawn(start.command), {
    requests: approvalHandlers(host, translator.openCalls),
    noise: (line) => host.report(diagnostic(line)),
    notification(method, params) {
      if (method === "serverRequest/resolved") peer.withdraw(Withdrawal.parse(params).requestId);
      translator.takeAction(method, params);
      const { threadId } = AboutThread.parse(params);
      if (threadId && open && threadId !== open.threadId) return;
      translator.take(method, params, open?.turns.isRunning ?? false);
      open?.turns.take(method, params);
    },
  });
  const thread = await openThread(peer, start, host).catch(asAgentError);
  const { threadId, resumed, settings } = thread;
  const turns = new CodexTurns(peer, thread, host);
  open = { threadId, turns };
  if (!resumed) host.report({ type: "session.saved", data: { handle: threadId } });
  await applyConfig(settings, start, host);
  settings.reportTo(host);

  return {
    resumed,
    prompt: (blocks) => turns.prompt(blocks),
    steer: (blocks) => turns.steer(blocks),
    cancel: () => turns.cancel(),
    configure: (id, value) => choose(settings, id, value).finally(() => settings.reportTo(host)),
  };
}
