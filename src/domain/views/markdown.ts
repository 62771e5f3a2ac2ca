/** The history as a document. */

import type { ContentBlock, ToolContent } from "../../wire/content.ts";
import type { InteractionItem, ToolCallItem, Turn, TurnItem } from "../../wire/history.ts";
import type { Run } from "../../wire/runs.ts";
import { fenced } from "./fence.ts";
import { detailLines, grantDetails } from "./grant.ts";
import { describeBy, describeOutcome, describeQuestion, wordsWith } from "./interactions.ts";

function inline(text: string): string {
  return text.replace(/\s+/g, " ").replace(/[\\`*_[\]<>&!#|~]/g, "\\$&");
}

function textOf(blocks: ContentBlock[]): string {
  return blocks.map((block) => (block.type === "text" ? block.text : `[${block.type}]`)).join("");
}

export function markdownHeading({ id, title, agent, revision, user, createdAt }: Run): string {
  return `# ${inline(title ?? id)}\n\nRun ${inline(id)} of ${inline(agent)}, revision ${revision}, started by ${inline(user)} at ${createdAt}.\n\n`;
}

const UNSENT: Partial<Record<Turn["status"], string>> = {
  queued: "Queued prompt, not sent yet,",
  held: "Held prompt, not sent yet,",
  withdrawn: "Withdrawn prompt, never sent,",
};

export function markdownTurn(turn: Turn): string {
  return (turn.continued ? "" : opening(turn)) + turn.items.map((item) => section(item, "###")).join("");
}

function opening({ origin, status, steered, at, by, prompt, abridged }: Turn): string {
  if (origin === "agent") return `## Without a prompt, at ${at}\n\n`;
  const kind = UNSENT[status] ?? (steered ? "Steer" : "Turn");
  return `## ${kind} at ${at}, from ${inline(describeBy(by))}\n\n### User${abridged ? " (first words only)" : ""}\n\n${fenced(textOf(prompt))}`;
}

function section(item: TurnItem, heading: string): string {
  switch (item.type) {
    case "message":
      return `${heading} ${{ user: "User", agent: "Agent", thought: "Reasoning" }[item.role]}\n\n${fenced(textOf(item.content))}`;
    case "tool_call":
      return toolSection(item, heading);
    case "interaction":
      return questionSection(item, heading);
    case "notice":
      return `> ${inline(item.message)}\n\n${item.detail ? fenced(item.detail) : ""}`;
  }
}

function contents(content: ToolContent[] | null | undefined): string {
  const bodies = (content ?? []).map((item) =>
    item.type === "diff"
      ? `**${inline(item.path ?? "")}**\n\n${fenced(item.newText ?? "")}`
      : fenced(item.content?.text ?? `[${item.content?.type ?? item.type}]`),
  );
  return bodies.join("");
}

function toolSection({ toolCall, cancelled, continued, continues, steps = [] }: ToolCallItem, heading: string): string {
  const state = continues ? "goes on below" : cancelled ? "cancelled" : (toolCall.status ?? "unfinished");
  const title = `${heading} Tool${continued ? ", continued" : ""}: ${inline(toolCall.title ?? "untitled")} (${inline(state)})\n\n`;
  const stepSections = steps.map((step) => section(step, `${heading}#`)).join("");
  const result = stepSections && toolCall.content?.length ? `${heading}# Result\n\n` : "";
  return title + stepSections + result + contents(toolCall.content);
}

/** It has what was proposed, since a denied call's own result no longer does. */
function questionSection({ interaction }: InteractionItem, heading: string): string {
  const { id, toolCall, outcome, by, resolvedAt } = interaction;
  const verdict =
    outcome && by
      ? `${inline(describeOutcome(interaction, outcome))} by ${inline(describeBy(by))} at ${resolvedAt}`
      : "Not answered yet";
  const words =
    outcome && "content" in outcome && outcome.content ? JSON.stringify(outcome.content) : wordsWith(outcome);
  const given = words ? fenced(words) : "";
  const details = detailLines(toolCall ? grantDetails(toolCall) : []).join("\n");
  const question = fenced(describeQuestion(interaction)) + (details && fenced(details)) + contents(toolCall?.content);
  return `${heading} Asked (${inline(id)})\n\n${question}> ${verdict} (${inline(id)}).\n\n${given}`;
}
