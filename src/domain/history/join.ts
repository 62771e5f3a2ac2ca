import type { MessageItem, Step, ToolCallItem, Turn, TurnItem } from "../../wire/history.ts";
import { foldToolCall, isFinished, outputOf } from "../views/tool-calls.ts";
import { withBlock } from "./items.ts";

/** Puts two neighbouring stretches of history together, oldest first, and joins the parts of a turn that is in both. */
export function joinTurns(earlier: Turn[], later: Turn[]): Turn[] {
  const turns = [...earlier];
  for (const turn of later) {
    const index = turn.continued ? turns.findLastIndex(({ id }) => id === turn.id) : -1;
    const first = turns[index];
    if (first)
      turns[index] = {
        ...first,
        ...turn,
        prompt: first.prompt,
        abridged: first.abridged,
        continued: first.continued,
        items: joinItems(first.items, turn.items),
      };
    else turns.push(turn);
  }
  return turns;
}

function joinItems<Item extends TurnItem | Step>(earlier: Item[], later: Item[]): Item[] {
  const items = [...earlier];
  for (const [position, item] of later.entries()) {
    const index = indexOfStart(earlier, item, position === 0);
    const before = items[index];
    if (before?.type === "tool_call" && item.type === "tool_call") items[index] = joinCall(before, item) as Item;
    else if (before?.type === "message" && item.type === "message")
      items[index] = item.content.reduce<MessageItem>(withBlock, before) as Item;
    else items.push(item);
  }
  return items;
}

/** Where an item began, if it did among `earlier`. */
function indexOfStart(earlier: TurnItem[], item: TurnItem, isFirst: boolean): number {
  if (item.type === "tool_call" && item.continued) {
    const { toolCallId } = item.toolCall;
    return earlier.findLastIndex((it) => it.type === "tool_call" && it.toolCall.toolCallId === toolCallId);
  }
  const last = earlier.at(-1);
  const goesOn = isFirst && item.type === "message" && last?.type === "message" && last.id === item.id;
  return goesOn ? earlier.length - 1 : -1;
}

function joinCall(before: ToolCallItem, item: ToolCallItem): ToolCallItem {
  // A result has the whole output. Until then, each part has only what was added in it.
  const { content: _, ...fields } = item.toolCall;
  const update = isFinished(item.toolCall) ? item.toolCall : { ...fields, appendedText: outputOf(item.toolCall) };
  const steps = joinItems(before.steps ?? [], item.steps ?? []);
  const { cancelled, continues } = item;
  return {
    ...before,
    cancelled,
    continues,
    toolCall: foldToolCall(before.toolCall, update),
    steps: steps.length > 0 ? steps : undefined,
  };
}
