/** Where one section of the log ends and the next begins. */
import type { RunEvent } from "../../wire/events.ts";
import { KiB, MiB } from "../../wire/limits.ts";
import type { RunState } from "../run/state.ts";
import { sizeOf } from "../size.ts";
import type { OpenSection, Section } from "./section.ts";

/** The larger a section has grown, the worse a place it takes to end. */
const ENDS_AT = { turn: 64 * KiB, item: 256 * KiB, insideCall: 1 * MiB, insideMessage: 4 * MiB };
/** The fields that every event has. */
const ENVELOPE_SIZE = 100;
/** A call that is left out of these goes on without its title. */
const MOST_OPEN_CALLS = 100;

/** The section after an event. `run` is the state before it. */
export function advanceSection(run: RunState, event: RunEvent): OpenSection {
  const { start, size, messageId } = run.section;
  const isNew = size >= ENDS_AT.turn && size >= sizeToEndBefore(run, event);
  // A prompt is read again where it takes its place, which may be sections after its request.
  const waiting = event.type === "turn.started" || event.type === "turn.ended" ? run.turns : [];
  const promptSize = waiting.find(({ id, status }) => id === event.turnId && status !== "running")?.request?.size ?? 0;
  const endsMessage = event.type === "turn.ended" || (event.type === "tool.call" && !event.data.parentToolCallId);
  return {
    start: isNew ? sectionAt(run, event.seq) : start,
    size: (isNew ? 0 : size) + ENVELOPE_SIZE + sizeOf(event.data) + promptSize,
    messageId: event.type === "message.delta" ? event.data.messageId : endsMessage ? undefined : messageId,
  };
}

function sizeToEndBefore({ section, turns, openToolCalls }: RunState, { type, data }: RunEvent): number {
  const beginsTurn = type === "turn.started" || (type === "turn.requested" && turns.length === 0);
  const beginsMessage = type === "message.delta" && data.messageId !== section.messageId;
  const beginsItem = beginsTurn || beginsMessage || (type === "tool.call" && !data.parentToolCallId);
  if (!beginsItem) return section.messageId === undefined ? ENDS_AT.insideCall : ENDS_AT.insideMessage;
  if (openToolCalls.size > 0) return ENDS_AT.insideCall;
  return beginsTurn && !turns.some(({ status }) => status === "running") ? ENDS_AT.turn : ENDS_AT.item;
}

function sectionAt({ turns, openToolCalls }: RunState, seq: number): Section {
  const running = turns.filter(({ status }) => status === "running").map(({ id, steered }) => ({ id, steered }));
  const oldestFirst = [...openToolCalls.values()].sort((a, b) => a.seq - b.seq);
  return { seq, running, openCalls: oldestFirst.slice(0, MOST_OPEN_CALLS).map(({ heading }) => heading) };
}
