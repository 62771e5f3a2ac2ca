import { request as http } from "node:http";
import { request as https } from "node:https";
import { text } from "node:stream/consumers";

/**
 * As much of `fetch` as the client needs for an operation whose body and reply are JSON. Node's own takes longer to load
 * than the rest of `runhold run`, since it compiles its parser from WebAssembly.
 */
export const quickFetch = ((url: string, { method, headers, body, signal }: RequestInit = {}) =>
  new Promise<unknown>((resolve, reject) => {
    const options = { method, headers: { "user-agent": "node", ...(headers as object) }, signal: signal ?? undefined };
    const request = (url.startsWith("https:") ? https : http)(url, options, (response) => {
      const status = response.statusCode ?? 0;
      resolve({
        status,
        ok: status >= 200 && status < 300,
        headers: new Map(Object.entries(response.headers)),
        text: () => text(response),
        json: async () => JSON.parse(await text(response)),
      });
    });
    request.on("error", reject).end(body);
  })) as typeof fetch;
