import type { Report } from "../../wire/events.ts";
import type { Outcome, Question } from "../../wire/interactions.ts";

const CANCELLED: Outcome = { cancelled: true };

/** The questions whose answers an agent waits for. */
export class OpenQuestions {
  readonly #open = new Map<string, (outcome: Outcome) => void>();
  readonly #report: (report: Report) => void;
  readonly #onChange: () => void;

  constructor(report: (report: Report) => void, onChange: () => void) {
    this.#report = report;
    this.#onChange = onChange;
  }

  get ids(): string[] {
    return [...this.#open.keys()];
  }

  ask(question: Question, signal?: AbortSignal): Promise<Outcome> {
    if (signal?.aborted) return Promise.resolve(CANCELLED);
    return new Promise((resolve) => {
      const withdraw = (): void => this.#withdraw(question.id);
      signal?.addEventListener("abort", withdraw);
      this.#open.set(question.id, (outcome) => {
        signal?.removeEventListener("abort", withdraw);
        resolve(outcome);
      });
      this.#report({ type: "interaction.asked", data: question });
      this.#onChange();
    });
  }

  /** An answer that comes again finds nobody waiting. */
  answer(id: string, outcome: Outcome): void {
    this.#open.get(id)?.(outcome);
    if (this.#open.delete(id)) this.#onChange();
  }

  /** The service may not have seen each question when it cancelled, so they are withdrawn as well. */
  cancelAll(): void {
    for (const id of this.ids) this.#withdraw(id);
  }

  #withdraw(id: string): void {
    this.#report({ type: "interaction.withdrawn", data: { id } });
    this.answer(id, CANCELLED);
  }
}
