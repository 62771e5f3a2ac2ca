/** Initializes a new Codex process, and opens or resumes its thread. */
import * as z from "zod";
import { VERSION } from "../../../wire/version.ts";
import { AgentError, type DriverHost, type StartOptions } from "../driver.ts";
import { RpcError, type RpcPeer } from "../rpc.ts";
import { diagnostic } from "../updates.ts";
import { Account, type Model, ModelPage, OpenedThread, UserConfig } from "./protocol.ts";
import { TurnSettings } from "./settings.ts";

export interface CodexThread {
  threadId: string;
  resumed: boolean;
  settings: TurnSettings;
}

export async function openThread(peer: RpcPeer, start: StartOptions, host: DriverHost): Promise<CodexThread> {
  const clientInfo = { name: "runhold", title: "Runhold", version: VERSION };
  await peer.request("initialize", { clientInfo, capabilities: { experimentalApi: true } }, z.unknown());
  await peer.notify("initialized");
  // Signed out, Codex still starts a turn, and fails it only after its retries.
  const { account, requiresOpenaiAuth } = await peer.request("account/read", {}, Account);
  if (requiresOpenaiAuth && !account) throw new AgentError("not_signed_in", "Codex is not signed in.");

  const params = threadParams(start);
  const resumed = start.resume ? await resumeThread(peer, { ...params, threadId: start.resume }, host) : undefined;
  const opened = resumed ?? (await peer.request("thread/start", params, OpenedThread));
  const userConfig = await peer.request("config/read", { cwd: start.workdir }, UserConfig);
  const settings = new TurnSettings(await listModels(peer), userConfig, opened);
  return { threadId: opened.thread.id, resumed: Boolean(resumed), settings };
}

function threadParams({ workdir, mcpServers }: StartOptions): object {
  const servers = mcpServers.map(({ name, url, token }) => [
    // A dot would nest the key, and Codex allows none in a server's name.
    `mcp_servers.${name.replaceAll(".", "_")}`,
    { url, http_headers: { Authorization: `Bearer ${token}` } },
  ]);
  // Opening with write access would mark the project as trusted in the user's config.toml, so each turn grants it
  // instead.
  return { cwd: workdir, sandbox: "read-only", config: Object.fromEntries(servers) };
}

async function resumeThread(peer: RpcPeer, params: object, host: DriverHost): Promise<OpenedThread | undefined> {
  try {
    return await peer.request("thread/resume", { ...params, excludeTurns: true }, OpenedThread);
  } catch (error) {
    if (!(error instanceof RpcError)) throw error;
    host.report(diagnostic(`thread/resume failed: ${error.message}`));
    return undefined;
  }
}

async function listModels(peer: RpcPeer, cursor?: string): Promise<Model[]> {
  const { data, nextCursor } = await peer.request("model/list", { cursor }, ModelPage);
  return nextCursor ? [...data, ...(await listModels(peer, nextCursor))] : data;
}
