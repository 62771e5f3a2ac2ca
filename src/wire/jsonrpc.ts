import * as z from "zod";
import { errorStatus, type Refusal } from "./errors.ts";
import {
  byteLength,
  hasTooManyValues,
  nestsDeeperThan,
  parseJson,
  TOO_DEEP,
  TOO_MANY_VALUES,
  tooLarge,
} from "./json.ts";
import { limits } from "./limits.ts";

export const RequestId = z.union([z.string().max(1024), z.number(), z.null()]);
export type RequestId = z.infer<typeof RequestId>;

export const rpcCodes = {
  parseError: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internalError: -32603,
  requestCancelled: -32800,
  resourceNotFound: -32002,
} as const;

export interface RpcError {
  code: number;
  message: string;
  data?: unknown;
}

export type RpcReply = { result: unknown } | { error: RpcError };

export type RpcMessage =
  | { kind: "request"; id: RequestId; method: string; params: unknown }
  | { kind: "notification"; method: string; params: unknown }
  | { kind: "response"; id: RequestId; result?: unknown; error?: RpcError }
  /** A message that could not be read. The client is to be answered with this error. */
  | { kind: "invalid"; id: RequestId; error: RpcError };

const Envelope = z.object({
  jsonrpc: z.literal("2.0"),
  id: RequestId.optional(),
  method: z.string().optional(),
  params: z.unknown().optional(),
  result: z.unknown().optional(),
  error: z.object({ code: z.number(), message: z.string(), data: z.unknown().optional() }).nullish(),
});

const Identified = z.object({ id: RequestId }).catch({ id: null });

function invalid(value: unknown, message: string): RpcMessage {
  return { kind: "invalid", id: Identified.parse(value).id, error: rpcError(rpcCodes.invalidRequest, message) };
}

/** For a message that is not safe to parse. Clients put the id near its start, or else at its end. */
function idIn(text: string): unknown {
  const id = /"id"\s*:\s*(\d+|"[^"\\]*")/.source;
  const [, found] =
    new RegExp(`^\\s*\\{[^{[]*?${id}`).exec(text.slice(0, 2000)) ??
    new RegExp(`${id}[^{}[\\]]*\\}\\s*$`).exec(text.slice(-2000)) ??
    [];
  const parsed = parseJson(`{"id":${found}}`);
  return parsed.ok ? parsed.value : undefined;
}

/** Reads one message from an ACP client. Whatever the text, the client can be given an answer. */
export function parseRpc(text: string): RpcMessage {
  if (hasTooManyValues(text)) return invalid(idIn(text), TOO_MANY_VALUES);
  const json = parseJson(text, Number.POSITIVE_INFINITY);
  if (!json.ok) return { kind: "invalid", id: null, error: rpcError(rpcCodes.parseError, json.refusal.message) };
  const mayBeTooLarge = text.length * 3 > limits.requestBytes;
  if (mayBeTooLarge && byteLength(text) > limits.requestBytes)
    return invalid(json.value, tooLarge("A message").message);
  if (nestsDeeperThan(json.value, limits.jsonDepth)) return invalid(json.value, TOO_DEEP);
  return classifyRpc(json.value);
}

export function classifyRpc(value: unknown): RpcMessage {
  const { id, method, params, result, error } = Envelope.safeParse(value).data ?? {};
  if (method !== undefined) {
    return id === undefined ? { kind: "notification", method, params } : { kind: "request", id, method, params };
  }
  if (id !== undefined && (result !== undefined || error))
    return { kind: "response", id, result, error: error ?? undefined };
  return invalid(value, 'This is not a JSON-RPC 2.0 message. Send one object, with "jsonrpc": "2.0" and a "method".');
}

/** ACP wants an error's message on one line. */
export function rpcError(code: number, message: string, data?: unknown): RpcError {
  return { code, message: message.replace(/\s*[\r\n]\s*/g, " "), data };
}

/**
 * Clients react to some JSON-RPC codes by starting a new session or offering a login, so those codes are used only
 * where that is right. Any other refusal has its HTTP status as its code.
 */
export function rpcErrorOf({ code, message }: Refusal, sessionId?: string): RpcError {
  const status = errorStatus[code];
  if (code === "not_found" || code === "run_closed")
    return rpcError(rpcCodes.resourceNotFound, message, { code, sessionId });
  return rpcError(status === 400 ? rpcCodes.invalidParams : status === 500 ? rpcCodes.internalError : status, message, {
    code,
  });
}

export function rpcText(
  message: { id?: RequestId; method?: string; params?: unknown } & Partial<{ result: unknown; error: RpcError }>,
): string {
  return JSON.stringify({ jsonrpc: "2.0", ...message });
}
