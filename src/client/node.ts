import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { HttpsProxyAgent } from "https-proxy-agent";
import { getProxyForUrl } from "proxy-from-env";
import WebSocket from "ws";
import * as z from "zod";
import { BearerToken } from "../wire/common.ts";
import { errorStatus, type RunholdError, unwrap } from "../wire/errors.ts";
import { parseAs } from "../wire/json.ts";
import { VERSION } from "../wire/version.ts";
import { errorFromResponse } from "./problem.ts";
import type { Connection } from "./socket.ts";

/** Reaches a service from Node, through the proxy that `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` choose. */
export function nodeConnection(url: string, token?: string, proxy: string = getProxyForUrl(url)): Connection {
  unwrap(parseAs(z.object({ token: BearerToken.optional() }), { token }));
  const options: WebSocket.ClientOptions = {
    // `ws` sends no user agent, and by default a domain on Cloudflare challenges a request without one.
    headers: { "user-agent": `runhold/${VERSION}`, ...(token && { authorization: `Bearer ${token}` }) },
    agent: proxy ? new HttpsProxyAgent(proxy) : undefined,
    perMessageDeflate: false,
  };
  return {
    url,
    token,
    fetch: proxy ? fetchThrough(proxy) : fetch,
    webSocket: (onRefused) => serviceSocket(url, options, onRefused),
  };
}

function fetchThrough(proxy: string): typeof fetch {
  // Loaded only behind a proxy, since it takes longer to load than the rest of the bridge.
  const agent = import("undici").then(({ default: undici }) => new undici.ProxyAgent(proxy));
  return async (input, init) => fetch(input, { ...init, dispatcher: await agent } as unknown as RequestInit);
}

function serviceSocket(
  url: string,
  options: WebSocket.ClientOptions,
  onRefused: (error: RunholdError) => void,
): unknown {
  return class extends WebSocket {
    constructor(address: string) {
      super(address, options);
      this.on("unexpected-response", (_request, response) => void this.#refused(response));
    }

    /** Does not wait for the closing handshake, which on a dead network would keep the process alive. */
    override close(): void {
      if (this.readyState === WebSocket.OPEN) super.close(1000);
      this.terminate();
    }

    async #refused(response: IncomingMessage): Promise<void> {
      const error = errorFromResponse(url, response.statusCode ?? 0, await text(response).catch(() => ""));
      if (errorStatus[error.code] < 500) onRefused(error);
      this.terminate();
    }
  };
}
