/** How native drivers put an agent's questions to a person. */
import * as z from "zod";
import type { PermissionOption } from "../../wire/content.ts";
import type { Outcome } from "../../wire/interactions.ts";
import type { DriverHost } from "./driver.ts";

export const allowOnce: PermissionOption = { optionId: "allow", name: "Allow", kind: "allow_once" };
/** It lasts as long as the agent's process, because a lasting rule would change the user's configuration. */
export const allowForSession: PermissionOption = {
  optionId: "allow_session",
  name: "Allow, and don't ask again in this session",
  kind: "allow_always",
};
export const rejectOnce: PermissionOption = { optionId: "reject", name: "Deny", kind: "reject_once" };

/** What a person wrote with their answer to a permission, as a prompt. */
export function wordsOf(outcome: Outcome): { type: "text"; text: string }[] | undefined {
  return "message" in outcome && outcome.message ? [{ type: "text", text: outcome.message }] : undefined;
}

export const MultipleChoice = z.object({
  header: z.string().optional(),
  question: z.string(),
  options: z.array(z.object({ label: z.string(), description: z.string().optional() })).nullish(),
  multiSelect: z.boolean().optional(),
});
export type MultipleChoice = z.infer<typeof MultipleChoice>;

function fieldsOf({ header, question, options, multiSelect }: MultipleChoice, name: string): [string, unknown][] {
  const label = { title: header ?? question, description: question };
  if (!options?.length) return [[name, { type: "string", ...label }]];
  const choices = options.map(({ label, description }) => ({ const: label, title: label, description }));
  const choice = multiSelect ? { type: "array", items: { anyOf: choices } } : { type: "string", oneOf: choices };
  return [
    [name, { ...choice, ...label }],
    [`${name}_other`, { type: "string", title: "Other", description: "An answer in your own words." }],
  ];
}

const fieldName = (index: number): string => `question_${index}`;

/** Resolves with the answers to each question, or with undefined if the person gave none. */
export async function askQuestions(
  host: DriverHost,
  questions: MultipleChoice[],
  signal: AbortSignal,
  parentToolCallId?: string,
): Promise<string[][] | undefined> {
  const properties = Object.fromEntries(questions.flatMap((question, index) => fieldsOf(question, fieldName(index))));
  const message = questions.map(({ question }) => question).join("\n");
  const outcome = await host.askInput(message, { type: "object", properties }, signal, parentToolCallId);
  if (!("action" in outcome) || outcome.action !== "accept") return undefined;
  return questions.map((_, index) =>
    [outcome.content?.[fieldName(index)], outcome.content?.[`${fieldName(index)}_other`]]
      .flat()
      .filter((answer): answer is string => typeof answer === "string" && answer !== ""),
  );
}

/** An MCP server's own form. One that wants a browser on the computer has no schema, and is declined. */
export async function askForm(
  host: DriverHost,
  { message, requestedSchema }: { message: string; requestedSchema?: Record<string, unknown> },
  signal: AbortSignal,
  parentToolCallId?: string,
): Promise<unknown> {
  if (!requestedSchema) return { action: "decline" };
  const outcome = await host.askInput(message, requestedSchema, signal, parentToolCallId);
  return "action" in outcome ? outcome : { action: "cancel" };
}
