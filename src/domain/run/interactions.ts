import { type Schema, Validator } from "@cfworker/json-schema";
import { accept, type Result, refuse, unwrap } from "../../wire/errors.ts";
import type { EventBody } from "../../wire/events.ts";
import type { Answer, By, Interaction, Question } from "../../wire/interactions.ts";
import { actionOf } from "../policy/action.ts";
import { judge } from "../policy/judge.ts";
import { type Decision, type RespondCommand, SYSTEM } from "./commands.ts";
import { cancelInteractions } from "./endings.ts";
import { type RunState, workdirOf } from "./state.ts";

/** The first answer wins; a later one is told who was first. */
export function respond({ interactionId, answer, by }: RespondCommand, interaction: Interaction | undefined): Decision {
  if (!interaction) return refuse("not_found", `This run has no interaction "${interactionId}".`);
  if (interaction.status === "resolved") {
    const who = interaction.by?.user ?? `the ${interaction.by?.via}`;
    return refuse("already_resolved", `This was already settled by ${who}, as ${JSON.stringify(interaction.outcome)}.`);
  }
  const checked =
    interaction.kind === "permission" ? checkChoice(interaction, answer) : checkInput(interaction, answer);
  return checked.ok
    ? accept([{ type: "interaction.resolved", data: { id: interaction.id, outcome: answer, by } }])
    : checked;
}

function checkChoice({ options = [] }: Interaction, answer: Answer): Result<void> {
  const offered = options.map(({ optionId }) => optionId);
  return "optionId" in answer && offered.includes(answer.optionId)
    ? accept(undefined)
    : refuse("unknown_option", `That option was not offered. Send {"optionId"} with one of: ${offered.join(", ")}.`);
}

function checkInput({ schema = {} }: Interaction, answer: Answer): Result<void> {
  if (!("action" in answer)) {
    return refuse("invalid_answer", 'This is a question. Send {"action": "accept", "content"}, or decline or cancel.');
  }
  if (answer.action !== "accept") return accept(undefined);
  // ACP writes an absent keyword as null, which JSON Schema does not allow.
  const form: Schema = JSON.parse(JSON.stringify(schema, (_, value) => value ?? undefined));
  const mistake = new Validator(form, "2020-12").validate(answer.content ?? {}).errors.at(-1);
  return mistake
    ? refuse("invalid_answer", `content${mistake.instanceLocation.slice(1)} does not fit the form: ${mistake.error}`)
    : accept(undefined);
}

/** Answers for this once, as a rule or an expiry does. */
export function settle(interaction: Interaction, decision: "allow" | "deny", by: By): EventBody[] {
  const option = interaction.options?.find(
    ({ kind }) => kind === (decision === "allow" ? "allow_once" : "reject_once"),
  );
  const answer: Answer | undefined =
    interaction.kind === "input" ? { action: "decline" } : option && { optionId: option.optionId };
  if (answer) return unwrap(respond({ type: "respond", interactionId: interaction.id, answer, by }, interaction));
  return decision === "deny" ? cancelInteractions([interaction], by) : [];
}

/** A rule answers in the same write as the question, so that nobody is asked what is already decided. */
export function ask(run: RunState, question: Question, turnId: string | undefined, now: string): EventBody[] {
  const { rules, expireAfterSeconds } = run.origin.spec.permissionPolicy;
  const expiresAt = expireAfterSeconds
    ? new Date(Date.parse(now) + expireAfterSeconds * 1000).toISOString()
    : undefined;
  const interaction: Interaction = { ...question, runId: run.origin.id, status: "pending", createdAt: now, expiresAt };
  const requested: EventBody = { type: "interaction.requested", turnId, data: interaction };

  const turnIsOver = turnId !== undefined && !run.turns.some((turn) => turn.id === turnId && !turn.cancelRequestedAt);
  if (turnIsOver || run.closed) return [requested, ...cancelInteractions([interaction], SYSTEM)];
  if (question.kind !== "permission" || !question.toolCall || rules.length === 0) return [requested];
  const { decision, rule } = judge(rules, actionOf(question.toolCall), workdirOf(run) ?? "/");
  return decision === "ask" ? [requested] : [requested, ...settle(interaction, decision, { via: "policy", rule })];
}
