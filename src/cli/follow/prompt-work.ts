import type { History, HistoryChange } from "../../domain/history/history.ts";
import type { RunEvent } from "../../wire/events.ts";
import type { Turn } from "../../wire/history.ts";

/** The work that one prompt sets off: its turn, the sub-agents that it starts, and what the agent says when they end. */
export class PromptWork {
  /** Undefined stands for the run's first turn, until its id is known. */
  turnId: string | undefined;
  readonly #subAgents = new Set<string>();
  readonly #replies = new Set<string>();
  #turn: Turn | undefined;
  #hasFailed = false;
  /** Until a person acts. A turn that waits for its quota goes on by itself, and so is waited for. */
  #isHeld = false;

  constructor(turnId?: string) {
    this.turnId = turnId;
  }

  /** The sub-agents that are still at work. A command, such as a dev server, is not waited for. */
  get subAgentIds(): string[] {
    return [...this.#subAgents];
  }

  get succeeded(): boolean {
    return this.#turn?.stopReason === "end_turn" && !this.#hasFailed;
  }

  isDone({ running }: History): boolean {
    if (this.#isHeld) return true;
    const isReplying = running.some(({ id }) => this.#replies.has(id));
    return this.#turn?.stopReason !== undefined && this.#subAgents.size === 0 && !isReplying;
  }

  /** The turns that the agent has begun by itself since. */
  get replyIds(): string[] {
    return [...this.#replies];
  }

  includes(turnId: string | undefined): boolean {
    return turnId === undefined || turnId === this.turnId || this.#replies.has(turnId);
  }

  note({ type, turnId, data }: RunEvent, changes: HistoryChange[], history: History): void {
    if (type === "turn.requested") this.turnId ??= turnId;
    if (turnId === this.turnId && type === "turn.held") this.#isHeld = data.until === undefined;
    if (turnId === this.turnId && type === "turn.released") this.#isHeld = false;
    const isOwnTurn = history.running.some(({ id }) => this.includes(id));
    if (type === "background.started" && data.kind === "agent" && (isOwnTurn || this.#subAgents.size > 0))
      this.#subAgents.add(data.id);
    if (type === "background.ended" && this.#subAgents.delete(data.id)) this.#hasFailed ||= data.status === "stopped";
    for (const change of changes) {
      if (change.type !== "turn" && change.type !== "turn_ended") continue;
      const { id, origin, stopReason } = change.turn;
      if (id === this.turnId) this.#turn = change.turn;
      else if (origin === "agent" && this.#turn) this.#replies.add(id);
      if (this.#replies.has(id) && stopReason) this.#hasFailed ||= stopReason !== "end_turn";
    }
  }
}
