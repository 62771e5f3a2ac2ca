/** What the driver reads of ACP v1. An optional part that is malformed counts as absent. */
import * as z from "zod";
import { ConfigOption, PermissionOption, StopReason, ToolCall } from "../../../wire/content.ts";

function lenient<T>(schema: z.ZodType<T>): z.ZodCatch<z.ZodOptional<z.ZodType<T>>> {
  return schema.optional().catch(undefined);
}

export const acpCodes = { authRequired: -32000, notFound: -32002 } as const;

export const Initialized = z.object({
  protocolVersion: z.number().default(1),
  agentInfo: lenient(z.object({ name: z.string() })),
  agentCapabilities: lenient(
    z.object({
      loadSession: lenient(z.boolean()),
      sessionCapabilities: lenient(
        z.object({ resume: lenient(z.object({})), list: lenient(z.object({})), fork: lenient(z.object({})) }),
      ),
      promptCapabilities: lenient(z.object({ embeddedContext: lenient(z.boolean()) })),
      mcpCapabilities: lenient(z.object({ http: z.boolean() })),
    }),
  ),
  _meta: lenient(z.object({ steering: lenient(z.object({ supported: z.boolean() })) })),
});
export type Initialized = z.infer<typeof Initialized>;

export const OptionList = z.array(lenient(ConfigOption)).transform((options) => options.filter((option) => !!option));

const Modes = z.object({
  currentModeId: z.string(),
  availableModes: z.array(z.object({ id: z.string(), name: z.string(), description: z.string().nullish() })),
});

const settings = z.object({ configOptions: lenient(OptionList), modes: lenient(Modes) });

/** Older agents reply `null` where they have nothing to say. */
export const Settings = settings.catch({});
export type Settings = z.infer<typeof Settings>;

export const NewSession = settings.extend({ sessionId: z.string().min(1) });

const SessionFailure = z.object({
  category: z.string(),
  severity: z.string(),
  title: z.string(),
  details: z.string().nullish(),
  actions: z.array(z.string()).default([]),
});
export type SessionFailure = z.infer<typeof SessionFailure>;

/** ACP v1 has no typed failures. Both adapters offer them in `_meta`, as an extension of JetBrains'. */
export const FailureMeta = lenient(
  z
    .object({ jetbrains: z.object({ air: z.object({ sessionFailure: SessionFailure }) }) })
    .transform((meta) => meta.jetbrains.air.sessionFailure),
);

const tokens = z.number().catch(0);

const Usage = z.object({
  inputTokens: tokens,
  outputTokens: tokens,
  cachedReadTokens: tokens,
  cachedWriteTokens: tokens,
});

export const PromptReply = z.object({
  stopReason: StopReason.catch("end_turn"),
  usage: lenient(Usage),
  _meta: z.unknown().optional(),
});

/** A turn's tokens by model, from claude-acp. Unlike `usage`, they include those of sub-agents. */
export const ModelUsageMeta = lenient(
  z
    .object({
      quota: z.object({
        model_usage: z
          .array(z.object({ token_count: z.object({ totalTokens: z.number(), outputTokens: z.number() }) }))
          .min(1),
      }),
    })
    .transform(({ quota }) => {
      const counts = quota.model_usage.map(({ token_count }) => token_count);
      const outputTokens = counts.reduce((sum, count) => sum + count.outputTokens, 0);
      return { inputTokens: counts.reduce((sum, count) => sum + count.totalTokens, 0) - outputTokens, outputTokens };
    }),
);

/** ACP v1 has no background work. Both adapters report it in these updates, as an extension of JetBrains'. */
export const TaskSpawned = z.object({
  asyncTaskId: z.string(),
  name: z.string(),
  taskType: lenient(z.string()),
  toolCallId: lenient(z.string()),
});
export const TaskState = z.object({ asyncTaskId: z.string(), state: z.string() });

/** What claude-acp adds to a tool call of a sub-agent, and to the call that launched one. */
export const ClaudeCallMeta = lenient(
  z.object({
    claudeCode: z.object({
      parentToolUseId: lenient(z.string()),
      toolResponse: lenient(z.object({ isAsync: z.boolean() })),
    }),
  }),
);

/** The input of the tool calls with which codex-acp marks the start and the end of a sub-agent. */
export const CodexActivity = lenient(
  z.object({ agentThreadId: z.string(), agentPath: z.string(), activityKind: z.string() }),
);

export const SteerReply = z.object({ outcome: z.string() });

export const PermissionRequest = z.object({ toolCall: ToolCall, options: z.array(PermissionOption).min(1) });

export const FormRequest = z.object({
  mode: z.literal("form").default("form"),
  message: z.string(),
  requestedSchema: z.record(z.string(), z.unknown()),
});
