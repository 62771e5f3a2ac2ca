import * as z from "zod";
import { PolicyRule } from "./agents.ts";
import { endsAfterStart, Moment, PageQuery, Timestamp, UserName } from "./common.ts";
import { PermissionOption, ToolCall } from "./content.ts";

/** Who made a decision. */
export const By = z
  .object({
    via: z.enum(["api", "acp", "terminal", "policy", "expiry", "system"]),
    user: z.string().optional(),
    tokenId: z.string().optional(),
    /** The policy rule that decided. */
    rule: PolicyRule.optional(),
  })
  .meta({ id: "By" });
export type By = z.infer<typeof By>;

const PermissionAnswer = z.object({
  optionId: z.string(),
  message: z.string().trim().max(10_000).optional().describe("Words for the agent, such as why it is denied."),
});

export const InputAnswer = z.object({
  action: z.enum(["accept", "decline", "cancel"]),
  content: z.record(z.string(), z.unknown()).nullish(),
});
export type InputAnswer = z.infer<typeof InputAnswer>;

export const Answer = z.union([PermissionAnswer, InputAnswer], {
  error: 'send {"optionId"} for a permission, or {"action": "accept" | "decline" | "cancel", "content"} for input',
});
export type Answer = z.infer<typeof Answer>;

export const Outcome = z.union([PermissionAnswer, InputAnswer, z.object({ cancelled: z.literal(true) })]);
export type Outcome = z.infer<typeof Outcome>;

/** What an agent asks. A permission has `toolCall` and `options`; input has `message` and `schema`. */
export const Question = z.object({
  id: z.string().max(200),
  kind: z.enum(["permission", "input"]),
  toolCall: ToolCall.optional(),
  options: z.array(PermissionOption).optional(),
  message: z.string().optional(),
  /** The JSON Schema of the answer's `content`: an ACP elicitation form. */
  schema: z.record(z.string(), z.unknown()).optional(),
});
export type Question = z.infer<typeof Question>;

export const Interaction = Question.extend({
  runId: z.string(),
  status: z.enum(["pending", "resolved"]),
  createdAt: Timestamp,
  expiresAt: Timestamp.optional(),
  resolvedAt: Timestamp.optional(),
  outcome: Outcome.optional(),
  by: By.optional(),
  /** In the listing across runs: the tool call was too large to index. The run's own listing has it whole. */
  abridged: z.literal(true).optional(),
  /** In the listing across runs: a guest has deleted the run, and this is kept for the owner of its computer. */
  runDeleted: z.literal(true).optional(),
}).meta({ id: "Interaction" });
export type Interaction = z.infer<typeof Interaction>;

export const RunInteractionQuery = PageQuery.extend({ status: Interaction.shape.status.optional() });
export type RunInteractionQuery = z.infer<typeof RunInteractionQuery>;

export const InteractionQuery = RunInteractionQuery.extend({
  user: UserName.optional().describe("Who answered."),
  since: Moment.optional().describe("Asked at or after this time."),
  until: Moment.optional().describe("Asked before this time."),
}).check(endsAfterStart);
export type InteractionQuery = z.infer<typeof InteractionQuery>;
