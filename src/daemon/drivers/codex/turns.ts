import * as z from "zod";
import type { PromptBlock, StopReason } from "../../../wire/content.ts";
import { AgentError, type DriverHost } from "../driver.ts";
import { partOf } from "../prompt.ts";
import { askQuestions } from "../questions.ts";
import { asAgentError, ifRefused, type RpcPeer } from "../rpc.ts";
import { AboutItem, AboutTurn, AsyncQuestions, type CodexTurn, type TurnError } from "./protocol.ts";
import type { CodexThread } from "./thread.ts";
import { describeError } from "./translator.ts";

/**
 * Runs prompts on a thread. Newer models ask questions without waiting, so a turn of ours goes on until those are
 * answered, and an answer that comes too late for Codex's turn starts another within ours.
 */
export class CodexTurns {
  #running: { id: Promise<string>; end(turn: CodexTurn): void } | undefined;
  #cancel = new AbortController();
  /** Each resolves with its answer, unless the running turn took it. */
  #questions: Promise<PromptBlock[]>[] = [];

  constructor(
    private readonly peer: RpcPeer,
    private readonly thread: CodexThread,
    private readonly host: DriverHost,
  ) {}

  get isRunning(): boolean {
    return this.#running !== undefined;
  }

  take(method: string, params: unknown): void {
    if (method === "turn/completed") this.#running?.end(AboutTurn.parse(params).turn);
    if (method !== "item/completed" || !this.#running) return;
    const asked = AsyncQuestions.safeParse(AboutItem.parse(params).item).data;
    if (asked) this.#questions.push(this.#ask(asked).catch(() => []));
  }

  async prompt(blocks: PromptBlock[]): Promise<StopReason> {
    this.#cancel = new AbortController();
    try {
      for (let next = blocks; next.length > 0 && !this.#cancel.signal.aborted; ) {
        const { status, error } = await this.#run(next);
        if (status === "failed") throw errorOf(error ?? { message: "Codex gave no reason for the failure." });
        if (status === "interrupted") this.#cancel.abort();
        next = (await this.peer.whileOpen(Promise.all(this.#questions.splice(0)))).flat();
      }
      if (!this.#cancel.signal.aborted) return "end_turn";
      // An interrupt leaves the turn's commands running.
      await this.#tell("thread/backgroundTerminals/clean", {});
      return "cancelled";
    } finally {
      this.#cancel.abort();
      this.#questions = [];
    }
  }

  async steer(blocks: PromptBlock[]): Promise<boolean> {
    const input = inputOf(blocks);
    const expectedTurnId = await this.#running?.id;
    return expectedTurnId !== undefined && this.#tell("turn/steer", { expectedTurnId, input });
  }

  async cancel(): Promise<void> {
    this.#cancel.abort();
    const turnId = await this.#running?.id;
    if (turnId) await this.#tell("turn/interrupt", { turnId });
  }

  #run(blocks: PromptBlock[]): Promise<CodexTurn> {
    const params = { threadId: this.thread.threadId, input: inputOf(blocks), ...this.thread.settings.turnParams };
    const ended = new Promise<CodexTurn>((end, fail) => {
      const id = this.peer.request("turn/start", params, AboutTurn).then(({ turn }) => turn.id, asAgentError);
      id.catch(fail);
      this.#running = { id, end };
    });
    return this.peer.whileOpen(ended).finally(() => {
      this.#running = undefined;
    });
  }

  async #ask(questions: AsyncQuestions): Promise<PromptBlock[]> {
    const given = await askQuestions(this.host, questions, this.#cancel.signal);
    if (!given) return [];
    const text = questions.map(({ question }, index) => `> ${question}\n${given[index]?.join(", ")}`).join("\n\n");
    const answer: PromptBlock[] = [{ type: "text", text }];
    return (await this.steer(answer)) ? [] : answer;
  }

  /** False if Codex refuses, as it does once the turn has ended. */
  #tell(method: string, params: object): Promise<boolean> {
    const { threadId } = this.thread;
    return this.peer.request(method, { threadId, ...params }, z.unknown()).then(() => true, ifRefused(false));
  }
}

function inputOf(blocks: PromptBlock[]): unknown[] {
  return blocks
    .map(partOf)
    .map((part) => (part.type === "text" ? part : { type: "image", url: `data:${part.mimeType};base64,${part.data}` }));
}

const failureCodes = new Map<unknown, string>([
  [401, "not_signed_in"],
  ["unauthorized", "not_signed_in"],
  [429, "rate_limited"],
  ["rateLimitExceeded", "rate_limited"],
  ["usageLimitExceeded", "rate_limited"],
  ["apiKeySpendLimitExceeded", "rate_limited"],
  ["projectSpendLimitExceeded", "rate_limited"],
  ["organizationSpendLimitExceeded", "rate_limited"],
]);

export function errorOf(error: TurnError): AgentError {
  const info = error.codexErrorInfo;
  const cause = typeof info === "string" ? info : Object.values(info ?? {})[0]?.httpStatusCode;
  return new AgentError(failureCodes.get(cause) ?? "model_error", describeError(error));
}
