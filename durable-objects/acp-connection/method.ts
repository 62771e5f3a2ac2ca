import type * as z from "zod";
import { unwrap } from "../../src/wire/errors.ts";
import { parseAs } from "../../src/wire/json.ts";
import type { RequestId } from "../../src/wire/jsonrpc.ts";
import type { ConnectionContext } from "./context.ts";

/** Gives the request's result, or undefined if its reply is sent by other means. It throws to refuse. */
export type AcpMethod = (connection: ConnectionContext, params: unknown, id: RequestId) => Promise<object | undefined>;

export function method<Params>(
  schema: z.ZodType<Params>,
  handle: (connection: ConnectionContext, params: Params, id: RequestId) => Promise<object | undefined>,
): AcpMethod {
  return async (connection, params, id) => handle(connection, unwrap(parseAs(schema, params ?? {})), id);
}
