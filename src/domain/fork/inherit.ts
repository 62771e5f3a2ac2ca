/** A run's history, as the reports from which a fork gets its own copy. */
import type { Report } from "../../wire/events.ts";
import type { Turn, TurnItem } from "../../wire/history.ts";
import { isImplied } from "../history/history.ts";
import { endingNotice } from "../history/notices.ts";
import { answerIn, describeDecision } from "../views/interactions.ts";

export type DatedReport = Report & { at?: string };

/** `anchorOf` gives nothing where the fork's agent could not use the anchor. */
export function inheritTurns(turns: Turn[], anchorOf: (turnId: string) => string | undefined): DatedReport[] {
  return turns.flatMap((turn): DatedReport[] => {
    const { id: turnId, origin, prompt, by, steered, at, stopReason = "end_turn", error } = turn;
    // The fork's own fold says again how the turn ended.
    const ending = endingNotice({ stopReason, error });
    const items = turn.items.filter((item) => item.type !== "notice" || item.code !== ending?.code);
    if (isImplied(turn)) return items.flatMap((item) => reportsOf(item, undefined));
    const ended = { stopReason, error, anchor: anchorOf(turnId), inherited: true } as const;
    return [
      { type: "turn.started", turnId, at, data: { origin, prompt, by, steered, inherited: true } },
      ...items.flatMap((item) => reportsOf(item, turnId)),
      { type: "turn.ended", turnId, at: items.at(-1)?.at ?? at, data: ended },
    ];
  });
}

function reportsOf(item: TurnItem, turnId: string | undefined): DatedReport[] {
  const place = { turnId, at: item.at };
  switch (item.type) {
    case "message":
      return item.content.map((content) => ({
        type: "message.delta",
        ...place,
        data: { messageId: item.id, role: item.role, content },
      }));
    case "tool_call": {
      // The fork's own agent numbers its calls afresh, and might use the same ids.
      const ownId = (id: string): string => (id.startsWith("inherited:") ? id : `inherited:${id}`);
      const { toolCallId: id, parentToolCallId: parent, content, rawOutput, status, ...heading } = item.toolCall;
      const toolCallId = ownId(id);
      const result = { toolCallId, content, rawOutput, status: status === "completed" ? status : "failed" };
      return [
        { type: "tool.call", ...place, data: { ...heading, toolCallId, parentToolCallId: parent && ownId(parent) } },
        ...(item.steps ?? []).flatMap((step) => reportsOf(step, turnId)),
        { type: "tool.result", ...place, data: result },
      ];
    }
    // As an interaction, it would be in the audit trail twice.
    case "interaction": {
      const { interaction } = item;
      const message = describeDecision(interaction);
      return [
        {
          type: "notice",
          ...place,
          data: { severity: "info", code: "inherited_decision", message, detail: answerIn(interaction) },
        },
      ];
    }
    case "notice":
      // These are about the other run's worktree and process, and would be false of the fork.
      if (!["info", "warning"].includes(item.severity) || OF_THE_RUN.test(item.code)) return [];
      return [
        {
          type: "notice",
          ...place,
          data: { severity: item.severity, code: item.code, message: item.message, detail: item.detail },
        },
      ];
  }
}

const OF_THE_RUN =
  /^(worktree|terminal_|run_|computer_|primary_|invalid_config|branch_changed|briefed|held|released|setup_|no_checkpoints|detached_)/;
