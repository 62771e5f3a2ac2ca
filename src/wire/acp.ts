/** What Runhold reads of an ACP client's messages. Any other field, `_meta` included, never reaches an agent. */
import * as z from "zod";
import { ConfigValue, PromptBlock } from "./content.ts";
import { InputAnswer } from "./interactions.ts";
import { RequestId } from "./jsonrpc.ts";

const on = z.boolean().catch(false);
const declared = z.unknown().optional().transform(Boolean);

export const ClientCapabilities = z
  .object({
    fs: z.object({ readTextFile: on, writeTextFile: on }).nullish(),
    terminal: on,
    plan: declared,
    /** Zed shows a command's output only as that of a terminal, which this extension lets an agent feed. */
    _meta: z.object({ terminal_output: on }).nullish().catch(undefined),
    subagents: declared,
    elicitation: z.object({ form: declared }).nullish(),
    session: z
      .object({ notices: declared, compaction: declared, configOptions: z.object({ boolean: declared }).nullish() })
      .nullish(),
  })
  .partial()
  .catch({});
export type ClientCapabilities = z.infer<typeof ClientCapabilities>;

/** What the bridge adds to a request, so that sending it again after a drop is safe. */
const BridgeMeta = z.object({ key: z.string().max(200).optional(), resent: z.boolean().optional() });

const _meta = z.object({ runhold: BridgeMeta.optional() }).nullish().catch(undefined);
const sessionId = z.string().max(200);
const cwd = z.string().min(1).max(4096);
const mcpServers = z.array(z.unknown()).nullish();

export const InitializeParams = z.object({
  protocolVersion: z.number(),
  clientCapabilities: ClientCapabilities,
  clientInfo: z
    .object({ name: z.string().max(100) })
    .optional()
    .catch(undefined),
});
export const NewSessionParams = z.object({ cwd, mcpServers, _meta });
export const LoadSessionParams = z.object({ sessionId, cwd, mcpServers });
export const ForkSessionParams = LoadSessionParams.extend({ _meta });
export const ListSessionsParams = z.object({ cwd: cwd.nullish(), cursor: z.string().max(200).nullish() });
export const SessionParams = z.object({ sessionId });
export const PromptParams = z.object({ sessionId, prompt: z.array(PromptBlock).min(1), _meta });
export const SetModeParams = z.object({ sessionId, modeId: z.string() });
export const SetOptionParams = z.object({ sessionId, configId: z.string(), value: ConfigValue });
export const CancelRequestParams = z.object({ requestId: RequestId });

export const PermissionReply = z.object({
  outcome: z.object({ outcome: z.literal("selected"), optionId: z.string() }),
});
export const ElicitationReply = InputAnswer;

export const acpExtensions = {
  /** A request to the client. Any reply shows that it has read this far. */
  ping: "_runhold/ping",
  /** To a bridge: the first line of a frame whose other lines are updates. Its params are a `Bookmark`. */
  bookmark: "_runhold/bookmark",
  /** From a bridge that has dialled again. Its params are a `Reattachment`. */
  reattach: "_runhold/reattach",
} as const;

/** All that a new connection needs to go on with a session exactly where its bridge is. */
export const Bookmark = z.object({
  sessionId,
  runId: z.string().max(200),
  after: z.int().nonnegative(),
  /** The editor's directory, if paths are translated between it and the run's. */
  cwd: cwd.optional(),
  title: z.string().nullable(),
  /** The client has the options as they stood at this `seq`. */
  optionsAsOf: z.int(),
  /** The steer that the agent's output goes under, while there is one. */
  steerId: z.string().max(200).optional(),
  /** The open calls that the client shows as terminals. */
  terminals: z.array(z.string()).optional(),
  /** A `session/load` that is answered once the replay has reached `through`. */
  load: z.object({ requestId: RequestId, through: z.int(), ignoredMcp: z.boolean() }).optional(),
});
export type Bookmark = z.infer<typeof Bookmark>;

export const Reattachment = Bookmark.extend({
  /** The id of the request in which each interaction has been put to the editor. */
  asked: z.record(z.string(), z.string()),
});
export type Reattachment = z.infer<typeof Reattachment>;
