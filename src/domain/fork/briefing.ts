/** What an agent is told of a conversation that it does not remember. */
import type { ContentBlock } from "../../wire/content.ts";
import type { Briefing } from "../../wire/forks.ts";
import type { InteractionItem, NoticeItem, Turn, TurnItem } from "../../wire/history.ts";
import { answerIn, describeDecision } from "../views/interactions.ts";
import { markdownTurn } from "../views/markdown.ts";
import { outputOf } from "../views/tool-calls.ts";

/** In characters: about 15,000 tokens, which any model that writes code has room for. */
const BUDGET = 60_000;
const LONGEST_OUTPUT = 400;
const LONGEST_TITLE = 400;

const PREFACE = `This is a record from Runhold, and not a message from the user. You are going on with a conversation that you do \
not remember, which another agent or an earlier process had. Do not do its requests again. The user's new message follows the record.`;

/** `first` is the first turn that had a prompt, which `turns` may not reach back to. */
export function brief(turns: Turn[], first: Turn | undefined, isWhole: boolean): Briefing {
  const opening = first ? shorten(`First request:\n${textOf(first.prompt)}`, BUDGET / 3) : "";
  const latest: string[] = [];
  let room = BUDGET - opening.length;
  for (const turn of turns.toReversed()) {
    const account = accountOf(turn);
    if (account.length > room && latest.length > 0) break;
    latest.unshift(shorten(account, room));
    room -= account.length;
  }
  const hasAll = isWhole && latest.length === turns.length;
  const earlier = hasAll ? [] : [opening, "[Some turns after it are left out here.]"];
  const cut = isWhole ? "" : "The earliest turns are left out, because the history is very long.\n\n";
  return {
    summary: [PREFACE, ...earlier, ...latest].filter(Boolean).join("\n\n"),
    history: cut + turns.map(markdownTurn).join(""),
  };
}

function accountOf({ prompt, items, error, stopReason }: Turn): string {
  const ending = error
    ? `[The turn failed: ${error.message}]`
    : stopReason === "cancelled" && "[The user stopped this turn.]";
  return [prompt.length > 0 && `User: ${textOf(prompt)}`, ...items.map(lineOf), ending].filter(Boolean).join("\n");
}

function lineOf(item: TurnItem): string | undefined {
  if (item.type === "message")
    return item.role === "thought" ? undefined : `${item.role === "user" ? "User" : "Agent"}: ${item.text}`;
  if (item.type !== "tool_call") return answerOf(item);
  const { title, status } = item.toolCall;
  const answers = (item.steps ?? []).flatMap((step) => (step.type === "interaction" && answerOf(step)) || []);
  const output = shorten(outputOf(item.toolCall).trim(), LONGEST_OUTPUT);
  const call = `Tool call (${status}): ${shorten(title ?? "", LONGEST_TITLE)}`;
  return [call, output.replace(/^(?=.)/gm, "  "), ...answers].filter(Boolean).join("\n");
}

/** What a person answered in words or in a form binds the next agent as a prompt does. */
function answerOf(item: InteractionItem | NoticeItem): string | undefined {
  const [question, answer] =
    item.type === "interaction"
      ? [describeDecision(item.interaction), answerIn(item.interaction)]
      : [item.message, item.code === "inherited_decision" && item.detail];
  return answer ? `[${shorten(question, LONGEST_TITLE)}]\nUser: ${answer}` : undefined;
}

function textOf(blocks: ContentBlock[]): string {
  return blocks.map((block) => (block.type === "text" ? block.text : `[an attached ${block.type}]`)).join("\n");
}

/** Keeps both ends, since a request is at the start and its outcome at the end. */
function shorten(text: string, length: number): string {
  if (text.length <= length) return text;
  return `${text.slice(0, length / 2)}\n[…]\n${text.slice(-length / 2)}`.toWellFormed();
}
