import type { TurnResult } from "./protocol.ts";

type Tokens = TurnResult["usage"];

const NONE: Tokens = { inputTokens: 0, outputTokens: 0 };

function combine(a: Tokens, b: Tokens, operation: (a: number, b: number) => number): Tokens {
  return {
    inputTokens: operation(a.inputTokens, b.inputTokens),
    outputTokens: operation(a.outputTokens, b.outputTokens),
  };
}

const sum = (a: Tokens, b: Tokens): Tokens => combine(a, b, (x, y) => x + y);
const excess = (a: Tokens, b: Tokens): Tokens => combine(a, b, (x, y) => Math.max(0, x - y));

/**
 * Counts each token once. Messages are counted as they come, and the session's totals in the next result supply the
 * rest: output that a message did not have yet, compaction, and Claude Code's other calls.
 */
export class TokenCounter {
  /** The latest message of each sub-agent. A message is sent again for each of its blocks. */
  readonly #latest = new Map<string, { messageId: string; usage: Tokens }>();
  /** How much of the session's totals has been reported. It is unknown if a resumed session did not give them. */
  #reported?: Tokens;

  /** The same for the main agent, and how much its messages have added since the last result. */
  #main?: { messageId: string; usage: Tokens };
  #mainInTurn = NONE;

  /** The session's totals begin at these, which are not to be counted. */
  startFrom(modelUsage: TurnResult["modelUsage"]): void {
    this.#reported = Object.values(modelUsage).reduce(sum, NONE);
    this.#latest.clear();
  }

  ofMessage(parentToolCallId: string | undefined, messageId: string, usage: Tokens): Tokens {
    const latest = parentToolCallId ? this.#latest.get(parentToolCallId) : this.#main;
    const before = latest?.messageId === messageId ? latest.usage : NONE;
    const added = excess(usage, before);
    const counted = { messageId, usage: sum(before, added) };
    if (parentToolCallId) this.#latest.set(parentToolCallId, counted);
    else [this.#main, this.#mainInTurn] = [counted, sum(this.#mainInTurn, added)];
    this.#reported &&= sum(this.#reported, added);
    return added;
  }

  ofResult({ usage: ofTurn, modelUsage }: TurnResult): Tokens {
    const usage = excess(ofTurn, this.#mainInTurn);
    this.#mainInTurn = NONE;
    const totals = Object.values(modelUsage).reduce(sum, NONE);
    if (!this.#reported) {
      // A result after a crash may have no totals.
      if (totals.inputTokens > 0) this.#reported = totals;
      return usage;
    }
    const added = combine(usage, excess(totals, this.#reported), Math.max);
    this.#reported = sum(this.#reported, added);
    return added;
  }
}
