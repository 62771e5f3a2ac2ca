/** Initializes a new Codex process, and opens or resumes its thread. */
import * as z from "zod";

import { VERSION } from "../../../wire/version.ts";
import { denyingConfig } from "../codex-profiles.ts";
import { AgentError, type DriverHost, type StartOptions } from "../driver.ts";
import { RpcError, type RpcPeer } from "../rpc.ts";
import { diagnostic } from "../updates.ts";
import { Confinement } from "./confinement.ts";
import { Account, type Model, ModelPage, OpenedThread, UserConfig } from "./protocol.ts";
import { TurnSettings } from "./settings.ts";

export interface CodexThread {
  threadId: string;
  resumed: boolean;
  settings: TurnSettings;
}

/** Codex gives one code for a thread that is gone, archived or held by another process, so only the text tells. */
const THREAD_IS_GONE = /no rollout found|not found|invalid (thread|session) id|missing source rollout|is empty/i;

export async function openThread(peer: RpcPeer, start: StartOptions, host: DriverHost): Promise<CodexThread> {
  const clientInfo = { name: "runhold", title: "Runhold", version: VERSION };
  await peer.request("initialize", { clientInfo, capabilities: { experimentalApi: true } }, z.unknown());
  await peer.notify("initialized");
  // Signed out, Codex still starts a turn, and fails it only after its retries.
  const { account, requiresOpenaiAuth } = await peer.request("account/read", {}, Account);
  if (requiresOpenaiAuth && !account) throw new AgentError("not_signed_in", "Codex is not signed in.");

  const { config } = await peer.request("config/read", { cwd: start.workdir }, UserConfig);
  const { ownFiles, byRules } = start.denials;
  const overrides = { ...serverConfig(start), ...denyingConfig(config, [...ownFiles, ...byRules]) };
  // Opening with write access would mark the project as trusted in the user's config.toml, so each turn grants it
  // instead.
  const params = { cwd: start.workdir, permissions: ":read-only", config: overrides };
  const resumed = start.resume ? await resumeThread(peer, { ...params, threadId: start.resume }, host) : undefined;
  const opened = resumed ?? (await peer.request("thread/start", params, OpenedThread));
  const confinement = new Confinement(peer, host, opened.thread.id, config, byRules.length > 0);
  const settings = new TurnSettings(await listModels(peer), confinement, opened);
  return { threadId: opened.thread.id, resumed: Boolean(resumed), settings };
}

function serverConfig({ mcpServers }: StartOptions): object {
  const servers = mcpServers.map(({ name, url, token }) => [
    // A dot would nest the key, and Codex allows none in a server's name.
    `mcp_servers.${name.replaceAll(".", "_")}`,
    { url, http_headers: { Authorization: `Bearer ${token}` } },
  ]);
  return Object.fromEntries(servers);
}

async function resumeThread(peer: RpcPeer, params: object, host: DriverHost): Promise<OpenedThread | undefined> {
  try {
    return await peer.request("thread/resume", { ...params, excludeTurns: true }, OpenedThread);
  } catch (error) {
    if (!(error instanceof RpcError)) throw error;
    if (!THREAD_IS_GONE.test(error.message)) {
      const fix = "The conversation is kept. Close whatever else has it open, and send the prompt again.";
      throw new AgentError("resume_failed", `Codex could not resume its thread: ${error.message}. ${fix}`);
    }
    host.report(diagnostic(`thread/resume failed: ${error.message}`));
    return undefined;
  }
}

async function listModels(peer: RpcPeer, cursor?: string): Promise<Model[]> {
  const { data, nextCursor } = await peer.request("model/list", { cursor }, ModelPage);
  return nextCursor ? [...data, ...(await listModels(peer, nextCursor))] : data;
}
