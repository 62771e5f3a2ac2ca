/** Projections that are folded from the log when they are asked for. */

import { titleFrom } from "../../src/domain/run/reduce.ts";
import { foldToolCall, outputOf } from "../../src/domain/views/tool-calls.ts";
import type { Page, PageQuery } from "../../src/wire/common.ts";
import type { ToolCall } from "../../src/wire/content.ts";
import type { TurnHeading } from "../../src/wire/history.ts";
import type { Interaction, RunInteractionQuery } from "../../src/wire/interactions.ts";
import { MiB } from "../../src/wire/limits.ts";
import type { RunContext } from "./context.ts";

/** A page of interactions ends once it is this long. */
const PAGE_BYTES = 4 * MiB;
const SPANS_AT_ONCE = 100;

export function interactionPage(
  { store, log }: RunContext,
  { status, cursor, limit }: RunInteractionQuery,
): Page<Interaction> {
  const before = Number(cursor) || Number.MAX_SAFE_INTEGER;
  const items: Interaction[] = [];
  let length = 0;
  for (const { id, opened } of store.spansBefore("interaction", before, limit + 1, status && status === "pending")) {
    if (items.length === limit || length > PAGE_BYTES) return { items, next: String(opened + 1) };
    const interaction = log.interaction(id);
    if (interaction) items.push(interaction);
    length += JSON.stringify(interaction).length;
  }
  return { items, next: null };
}

export function outlinePage(run: RunContext, { cursor, limit }: PageQuery): Page<TurnHeading> {
  const items: TurnHeading[] = [];
  for (const heading of headingsBefore(run, Number(cursor) || Number.MAX_SAFE_INTEGER)) {
    if (items.length === limit) return { items, next: String(heading.seq + 1) };
    items.push(heading);
  }
  return { items, next: null };
}

/** A turn's place in the outline, from 1, which is the number that every screen and `--turn` give it. */
export function turnNumber(run: RunContext, { seq }: Pick<TurnHeading, "seq">): number {
  return [...headingsBefore(run, seq + 1)].length;
}

/** Newest first. A turn that the agent began has no prompt, and one that was withdrawn was none, so both are left out. */
function* headingsBefore({ store, log, state }: RunContext, seq: number): Generator<TurnHeading> {
  const withdrawn = new Set(state().withdrawn);
  for (let before: number | undefined = seq; before !== undefined; ) {
    const spans = store.spansBefore("turn", before, SPANS_AT_ONCE);
    for (const { id, opened } of spans) {
      const event = withdrawn.has(id) ? undefined : log.event(opened);
      if ((event?.type === "turn.requested" || event?.type === "turn.started") && event.data.prompt?.length)
        yield { id, seq: event.seq, at: event.at, excerpt: titleFrom(event.data.prompt) ?? "" };
    }
    before = spans[SPANS_AT_ONCE - 1]?.opened;
  }
}

/** The end of what a tool call under way had put out by `through`. Undefined once it has its result. */
export function outputSoFar(
  { store, state }: RunContext,
  toolCallId: string,
  through: number,
  length: number,
): string | undefined {
  const opened = state().openToolCalls.get(toolCallId)?.seq;
  if (opened === undefined || opened > through) return undefined;
  let call: ToolCall = { toolCallId };
  for (const event of store.eventsAfter(opened - 1, through)) {
    if ((event.type === "tool.call" || event.type === "tool.update") && event.data.toolCallId === toolCallId) {
      call = foldToolCall(undefined, {
        toolCallId,
        appendedText: outputOf(foldToolCall(call, event.data)).slice(-length),
      });
    }
  }
  return outputOf(call);
}
