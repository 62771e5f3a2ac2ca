import type { StopReason } from "../../../wire/content.ts";
import { AgentError } from "../driver.ts";
import type { TurnResult } from "./protocol.ts";

/**
 * A turn of ours lasts until each of its prompts has had a result. A steering prompt may be folded into the running
 * turn or get one of its own, and Claude Code also starts turns unasked, as when a background task ends.
 */
export class ClaudeTurn {
  readonly ended: Promise<StopReason>;
  readonly #unanswered = new Set<string>();
  #end: (outcome: StopReason | AgentError) => void = () => {};

  constructor() {
    this.ended = new Promise((resolve, reject) => {
      this.#end = (outcome) => (outcome instanceof AgentError ? reject(outcome) : resolve(outcome));
    });
  }

  get isOver(): boolean {
    return this.#unanswered.size === 0;
  }

  sent(promptId: string): void {
    this.#unanswered.add(promptId);
  }

  takeResult(result: TurnResult, errorKind: string | undefined): void {
    const isUnasked = result.origin !== undefined && result.origin.kind !== "human";
    const answered = result.user_message_uuids ?? (isUnasked ? [] : [...this.#unanswered]);
    this.settle(answered, outcomeOf(result, errorKind));
  }

  settle(promptIds: string[], outcome: StopReason | AgentError): void {
    for (const id of promptIds) this.#unanswered.delete(id);
    if (this.isOver) this.#end(outcome);
  }
}

const failureCodes = new Map<unknown, string>([
  ["authentication_failed", "not_signed_in"],
  ["oauth_org_not_allowed", "not_signed_in"],
  ["rate_limit", "rate_limited"],
  ["billing_error", "rate_limited"],
]);

/** `subtype` misleads: it is `success` for a failure, and an error for an interrupt. */
function outcomeOf(result: TurnResult, errorKind: string | undefined): StopReason | AgentError {
  const { terminal_reason, stop_reason } = result;
  if (terminal_reason === "aborted_streaming" || terminal_reason === "aborted_tools") return "cancelled";
  if (terminal_reason === "max_turns") return "max_turn_requests";
  if (stop_reason === "refusal" || stop_reason === "max_tokens") return stop_reason;
  if (!result.is_error) return "end_turn";
  const message = result.result || result.errors.join(" ") || "Claude Code gave no reason for the failure.";
  return new AgentError(failureCodes.get(errorKind) ?? "model_error", message);
}
