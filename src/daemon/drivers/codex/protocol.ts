/** What the driver reads of the app-server protocol. `codex app-server generate-ts --experimental` writes all of it. */
import * as z from "zod";
import { ContentBlock } from "../../../wire/content.ts";
import { CodexConfig } from "../codex-profiles.ts";
import { MultipleChoice } from "../questions.ts";

export const Account = z.object({ account: z.unknown(), requiresOpenaiAuth: z.boolean() });

export const UserConfig = z.object({ config: CodexConfig });

const Model = z.object({
  model: z.string(),
  displayName: z.string(),
  description: z.string(),
  supportedReasoningEfforts: z.array(z.object({ reasoningEffort: z.string(), description: z.string() })),
  defaultReasoningEffort: z.string(),
});
export type Model = z.infer<typeof Model>;
export const ModelPage = z.object({ data: z.array(Model), nextCursor: z.string().nullish() });

export const OpenedThread = z.object({
  thread: z.object({ id: z.string() }),
  model: z.string(),
  reasoningEffort: z.string().nullish(),
});
export type OpenedThread = z.infer<typeof OpenedThread>;

export const TurnError = z.object({
  message: z.string(),
  additionalDetails: z.string().nullish(),
  /** The error's name, or an object that maps that name to an HTTP status. */
  codexErrorInfo: z
    .union([z.string(), z.record(z.string(), z.object({ httpStatusCode: z.number().nullish() }))])
    .nullish()
    .catch(null),
});
export type TurnError = z.infer<typeof TurnError>;

const CodexTurn = z.object({ id: z.string(), status: z.string(), error: TurnError.nullish() });
export type CodexTurn = z.infer<typeof CodexTurn>;
export const AboutTurn = z.object({ turn: CodexTurn });

export const AboutThread = z.object({ threadId: z.string().nullish() }).catch({});
export const ItemRef = z.object({ itemId: z.string() });
export const Delta = ItemRef.extend({ delta: z.string() });
export const AboutItem = z.object({ item: z.looseObject({ type: z.string(), id: z.string() }) });
export type Item = z.infer<typeof AboutItem>["item"];

export const MessageItem = z.object({ text: z.string() });

export const SubAgentActivity = z.object({ kind: z.string(), agentThreadId: z.string(), agentPath: z.string() });

export const TerminalPage = z.object({
  data: z.array(z.object({ itemId: z.string(), processId: z.string() })),
  nextCursor: z.string().nullish(),
});

export const CommandItem = z.object({
  command: z.string(),
  cwd: z.string(),
  aggregatedOutput: z.string().nullish(),
  exitCode: z.number().nullish(),
});

const FileChange = z.object({
  path: z.string(),
  kind: z.object({ type: z.string(), move_path: z.string().nullish() }),
  diff: z.string(),
});
export type FileChange = z.infer<typeof FileChange>;
export const FileChangeItem = z.object({ changes: z.array(FileChange) });

export const McpItem = z.object({
  server: z.string(),
  tool: z.string(),
  arguments: z.unknown(),
  result: z.object({ content: z.array(ContentBlock) }).nullish(),
  error: z.object({ message: z.string() }).nullish(),
});

export const Plan = z.object({ plan: z.array(z.object({ step: z.string(), status: z.string() })) });

const Tokens = z.object({ totalTokens: z.number(), inputTokens: z.number(), outputTokens: z.number() });
export const TokenUsage = z.object({
  threadId: z.string().optional(),
  tokenUsage: z.object({ total: Tokens, last: Tokens, modelContextWindow: z.number().nullish() }),
});
export type TokenUsage = z.infer<typeof TokenUsage>;

const LimitWindow = z
  .object({ usedPercent: z.number(), windowDurationMins: z.number().nullish(), resetsAt: z.number().nullish() })
  .nullish();
export const RateLimits = z.object({
  rateLimits: z.object({ limitId: z.string().nullish(), primary: LimitWindow, secondary: LimitWindow }),
});

export const ErrorNotice = z.object({ error: TurnError, willRetry: z.boolean() });
export const Warning = z.object({ message: z.string() });
export const ConfigWarning = z.object({ summary: z.string() });
export const ThreadName = z.object({ threadName: z.string().optional() });
export const McpStatus = z.object({ name: z.string(), status: z.string(), error: z.string().nullish() });

const Approval = ItemRef.extend({ reason: z.string().nullish() });

export const CommandApproval = Approval.extend({
  kind: z.string().default("command"),
  command: z.string().nullish(),
  cwd: z.string().nullish(),
  networkApprovalContext: z.object({ host: z.string() }).nullish(),
  /** What allowing the command also grants it, beyond its sandbox. */
  additionalPermissions: z.record(z.string(), z.unknown()).nullish(),
});

export type CommandApproval = z.infer<typeof CommandApproval>;

export const FileChangeApproval = Approval.extend({ grantRoot: z.string().nullish() });
export const PermissionsApproval = Approval.extend({ permissions: z.record(z.string(), z.unknown()) });

export const UserInputRequest = z.object({
  questions: z.array(MultipleChoice.extend({ id: z.string(), isSecret: z.boolean().optional() })),
});

export const Elicitation = z.object({
  serverName: z.string(),
  message: z.string().default(""),
  requestedSchema: z.record(z.string(), z.unknown()).optional(),
  _meta: z.object({ codex_approval_kind: z.string().optional(), tool_params: z.unknown().optional() }).nullish(),
});

/** The questions in a message, from a model that goes on working while they are open. */
export const AsyncQuestions = z
  .object({ questions: z.array(z.object({ title: z.string(), options: z.array(z.string()).nullish() })).min(1) })
  .transform(({ questions }): MultipleChoice[] =>
    questions.map(({ title, options }) => ({ question: title, options: options?.map((label) => ({ label })) })),
  );
export type AsyncQuestions = z.infer<typeof AsyncQuestions>;
