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
 * Counts each token once. A result's `usage` covers only the main agent, so sub-agents are counted from their messages.
 * Those may be sent before their output is counted in full, and the session's totals in the next result supply the rest.
 */
export class TokenCounter {
  /** The latest message of each sub-agent. A message is sent again for each of its blocks. */
  readonly #latest = new Map<string, { messageId: string; usage: Tokens }>();
  /** How much of the session's totals has been reported. It is unknown until the first result of a resumed session. */
  #reported?: Tokens;

  sessionIsNew(): void {
    this.#reported = NONE;
    this.#latest.clear();
  }

  ofSubAgent(parentToolCallId: string, messageId: string, usage: Tokens): Tokens {
    const latest = this.#latest.get(parentToolCallId);
    const before = latest?.messageId === messageId ? latest.usage : NONE;
    const added = excess(usage, before);
    this.#latest.set(parentToolCallId, { messageId, usage: sum(before, added) });
    this.#reported &&= sum(this.#reported, added);
    return added;
  }

  ofResult({ usage, modelUsage }: TurnResult): Tokens {
    const totals = Object.values(modelUsage).reduce(sum, NONE);
    if (!this.#reported || this.#latest.size === 0) {
      this.#reported = totals;
      return usage;
    }
    const added = combine(usage, excess(totals, this.#reported), Math.max);
    this.#reported = sum(this.#reported, added);
    return added;
  }
}
