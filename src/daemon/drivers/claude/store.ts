/** What a run asks of Claude Code's files, through the launcher's program. */
import * as z from "zod";
import { ComputerError, messageOf } from "../../../wire/errors.ts";
import { rpcCodes } from "../../../wire/jsonrpc.ts";
import type { DriverHost, StartOptions } from "../driver.ts";
import { asComputerError, RpcError, RpcPeer } from "../rpc.ts";
import { diagnostic } from "../updates.ts";
import { pointOf } from "./anchor.ts";

const HookSettings = z.object({
  effective: z.object({
    disableAllHooks: z.boolean().optional(),
    allowManagedHooksOnly: z.boolean().optional(),
    allowedHttpHookUrls: z.array(z.string()).optional(),
  }),
  provenance: z.record(z.string(), z.object({ source: z.string(), path: z.string().optional() })),
});

/** Every failure is a refusal, so that the helper's exit is not taken for the agent's. */
async function ask<T>(host: DriverHost, method: string, params: unknown, reply: z.ZodType<T>): Promise<T> {
  const handlers = { requests: {}, notification() {}, noise() {} };
  return host
    .withHelper((process) => new RpcPeer(process, handlers).request(method, params, reply))
    .catch((error) => {
      throw new RpcError(rpcCodes.internalError, `Claude Code's files could not be read. ${messageOf(error)}`);
    });
}

export interface CutCopy {
  sessionId: string;
  /** Left behind, it would be the conversation that `claude --continue` opens. */
  remove(): Promise<void>;
}

/**
 * Copies a session up to an anchor, for a fork to start from. Claude Code's own way to stop at a message is ignored by its
 * terminal, and gives the later summary if a compaction has kept that message.
 */
export async function cutCopyAt(host: DriverHost, anchor: string): Promise<CutCopy> {
  const { sessionId } = await ask(host, "forkSession", pointOf(anchor), z.object({ sessionId: z.string() }));
  async function remove(): Promise<void> {
    await ask(host, "deleteSession", sessionId, z.unknown()).catch((error) =>
      host.report(diagnostic(`The copy ${sessionId} that the fork began from was not removed: ${messageOf(error)}`)),
    );
  }
  return { sessionId, remove };
}

/** Without its hooks, a terminal would work on with no record, no approvals and no rules. */
export async function requireHooks(host: DriverHost, start: StartOptions, hookUrl: string): Promise<void> {
  const options = { cwd: start.workdir, ...(start.distrustsFolder && { settingSources: ["user"] }) };
  const { effective, provenance } = await ask(host, "resolveSettings", options, HookSettings).catch(asComputerError);
  const refuse = (key: string, fix: string): never => {
    const { source = "its", path = `${source} settings` } = provenance[key] ?? {};
    const cause = `Runhold follows Claude Code's terminal through hooks, which ${key} in ${path} turns off.`;
    throw new ComputerError("no_terminal", `${cause} ${fix}, or prompt the run from Runhold.`);
  };
  if (effective.disableAllHooks) refuse("disableAllHooks", "Remove that");
  if (effective.allowManagedHooksOnly && provenance.allowManagedHooksOnly?.source === "managed")
    refuse("allowManagedHooksOnly", "Ask your administrator");
  if (effective.allowedHttpHookUrls?.every((pattern) => !matches(pattern, hookUrl)))
    refuse("allowedHttpHookUrls", 'Add "http://127.0.0.1:*" to that');
}

function matches(pattern: string, url: string): boolean {
  return new RegExp(`^${pattern.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*")}$`).test(url);
}
