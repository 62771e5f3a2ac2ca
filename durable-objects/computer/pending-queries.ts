import pTimeout from "p-timeout";
import { type Packed, pack } from "../../src/service/packed.ts";
import type { ControlUp } from "../../src/wire/control.ts";
import { accept, codeOfFailure, type Result, refuse } from "../../src/wire/errors.ts";

const ANSWER_WITHIN_MS = 30_000;

type QueryReply = Result<Packed<unknown>>;

/** Queries sent to the daemon and not yet answered. Memory is enough: a waiting caller keeps the object awake. */
export class PendingComputerQueries {
  readonly #waiting = new Map<string, (answer: QueryReply) => void>();

  ask(send: (id: string) => void): Promise<QueryReply> {
    const id = crypto.randomUUID();
    const { promise, resolve } = Promise.withResolvers<QueryReply>();
    const late = refuse(
      "computer_offline",
      `The computer did not answer within ${ANSWER_WITHIN_MS / 1000} s. Try again.`,
    );
    this.#waiting.set(id, resolve);
    send(id);
    return pTimeout(promise, { milliseconds: ANSWER_WITHIN_MS, fallback: () => late }).finally(() =>
      this.#waiting.delete(id),
    );
  }

  answer({ id, result, error }: Extract<ControlUp, { type: "reply" }>): void {
    const answer = error ? refuse(codeOfFailure(error.code), error.message) : accept(pack(result ?? null));
    this.#waiting.get(id)?.(answer);
  }

  abandon(): void {
    const lost = refuse("computer_offline", "The computer went offline. Start it with: runhold connect");
    for (const resolve of this.#waiting.values()) resolve(lost);
  }
}
