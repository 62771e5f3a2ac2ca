/** What the run's agent remembers, and so how the next attempt goes on. */
import type { RunCreated, RunEvent } from "../../wire/events.ts";

export interface Conversation {
  /** The agent's own name for it. */
  handle?: string;
  /** An agent has been given a prompt. */
  isPrompted: boolean;
  /** The last of the turns that the run has from a fork or an import. */
  lastInherited?: string;
  /** It began with a briefing that the agent has not been given yet, so it is not worth resuming. */
  owesBriefing: boolean;
}

export const NO_CONVERSATION: Conversation = { isPrompted: false, owesBriefing: false };

export function reduceConversation(conversation: Conversation, { type, turnId, data }: RunEvent): Conversation {
  switch (type) {
    case "session.saved":
      return { ...conversation, handle: data.handle };
    case "attempt.started":
      return { ...conversation, owesBriefing: data.context === "briefed" };
    case "turn.started":
      if (data.inherited) return { ...conversation, lastInherited: turnId };
      return data.origin === "agent" ? conversation : { ...conversation, isPrompted: true, owesBriefing: false };
    case "turn.ended":
    case "attempt.ended":
      return data.unbriefed === undefined ? conversation : { ...conversation, owesBriefing: data.unbriefed };
    default:
      return conversation;
  }
}

export type Continuation =
  | { by: "fork"; anchor: string }
  | { by: "resume"; handle: string }
  /** With a briefing, if the run has had turns. */
  | { by: "start" };

export function continuationOf(
  { handle, isPrompted, owesBriefing }: Conversation,
  { anchor }: RunCreated,
): Continuation {
  // An agent stores a fork only with its first turn, so until then each attempt forks again.
  if (anchor !== undefined && !isPrompted) return { by: "fork", anchor };
  return handle === undefined || owesBriefing ? { by: "start" } : { by: "resume", handle };
}

/** The run has turns that its agent knows nothing of. */
export function needsBriefing(
  { isPrompted, lastInherited, owesBriefing }: Conversation,
  { anchor }: RunCreated,
): boolean {
  return owesBriefing || (lastInherited !== undefined && anchor === undefined && !isPrompted);
}
