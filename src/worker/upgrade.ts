import type { HonoRequest } from "hono";
import type { Remote } from "../service/env.ts";
import type { SocketHost } from "../service/objects.ts";
import { upgradeRequest } from "../service/socket-params.ts";
import { RunholdError } from "../wire/errors.ts";
import { isUpgrade, offeredProtocols } from "./credentials.ts";

export async function dial<Params>(host: Remote<SocketHost>, socketParams: Params): Promise<WebSocket> {
  const { webSocket } = await host.fetch(upgradeRequest(socketParams));
  if (!webSocket) throw new RunholdError("not_found", "The run has been deleted.");
  return webSocket;
}

/** Hands a client's socket to an object. A client that offered subprotocols drops the socket unless one is chosen. */
export async function upgrade<Params>(
  request: HonoRequest,
  host: Remote<SocketHost>,
  socketParams: Params,
): Promise<Response> {
  if (!isUpgrade(request))
    throw new RunholdError("upgrade_required", "This address is a WebSocket. Connect with a WebSocket client.");
  const offered = offeredProtocols(request);
  const protocol = offered.find((name) => name === "acp.v1" || name === "runhold.v1") ?? offered[0];
  const headers: HeadersInit = protocol ? { "sec-websocket-protocol": protocol } : {};
  return new Response(null, { status: 101, webSocket: await dial(host, socketParams), headers });
}
