import type { HonoRequest } from "hono";
import type { Env } from "../service/env.ts";
import { RunholdError, unwrap } from "../wire/errors.ts";
import { hasTooManyValues, parseJson, TOO_MANY_VALUES, tooLarge } from "../wire/json.ts";
import { limits } from "../wire/limits.ts";

/** Undefined for a body that is sent in chunks, whose length is known only once it has been read. */
function declaredLength(request: HonoRequest): number | undefined {
  const header = request.header("content-length");
  if (header === undefined) return request.raw.body ? undefined : 0;
  return Number(header);
}

/** Refuses a body that says it is past `limit`, and says whether it may be too large for the Worker itself to parse. */
export function mayBeLarge(request: HonoRequest, limit: number): boolean {
  const length = declaredLength(request);
  checkLength(length, limit);
  return (length ?? limit) > limits.smallRequestBytes;
}

/** Passes a request to an object that has the processor time for it. `body` stands in for one that has been read. */
export function serveInObject({ env, req }: { env: Env; req: HonoRequest }, body?: string): Promise<Response> {
  const headers = new Headers(req.raw.headers);
  headers.delete("content-length");
  const request = body === undefined ? req.raw : new Request(req.url, { method: req.method, headers, body });
  return env.HEAVY_REQUEST.get(env.HEAVY_REQUEST.newUniqueId()).fetch(request);
}

function checkLength(bytes: number | undefined, limit: number): void {
  if (bytes !== undefined && bytes > limit) throw tooLarge("This request", limit);
}

/** Reads a body as JSON whatever its declared type, as `curl -d` sends it. No body is an empty object. */
export async function readJson(request: HonoRequest, limit: number): Promise<unknown> {
  const text = new TextDecoder().decode(await readBytes(request, limit));
  if (hasTooManyValues(text)) throw new RunholdError("too_large", TOO_MANY_VALUES);
  return /\S/.test(text) ? unwrap(parseJson(text)) : {};
}

export function readBytes(request: HonoRequest, limit: number): Promise<ArrayBuffer> {
  const length = declaredLength(request);
  checkLength(length, limit);
  if (length !== undefined) return request.raw.arrayBuffer();
  let bytes = 0;
  const counted = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      bytes += chunk.length;
      // What is past the limit is dropped, and the request is refused once the body is complete.
      if (bytes > limit) controller.terminate();
      else controller.enqueue(chunk);
    },
  });
  return new Response(request.raw.body?.pipeThrough(counted)).arrayBuffer().finally(() => checkLength(bytes, limit));
}
