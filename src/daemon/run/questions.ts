import type { Report, ReportOf } from "../../wire/events.ts";
import type { Outcome, Question } from "../../wire/interactions.ts";

const CANCELLED: Outcome = { cancelled: true };

interface OpenQuestion {
  /** Set when a background task asks: the agent's id of the call that started the task. */
  taskCall?: string;
  resolve(outcome: Outcome): void;
}

/** A rule's answer to a question. */
export type Decided = Omit<ReportOf<"interaction.decided">["data"], "question">;

type SendReport = (report: Report, inBackground: boolean) => void;

/** The questions whose answers an agent waits for. */
export class OpenQuestions {
  readonly #open = new Map<string, OpenQuestion>();
  readonly #report: SendReport;
  readonly #onChange: () => void;

  constructor(report: SendReport, onChange: () => void) {
    this.#report = report;
    this.#onChange = onChange;
  }

  get ids(): string[] {
    return [...this.#open.keys()];
  }

  ask(question: Question, signal?: AbortSignal, taskCall?: string, decided?: Decided): Promise<Outcome> {
    if (signal?.aborted) return Promise.resolve(CANCELLED);
    if (decided) {
      this.#report({ type: "interaction.decided", data: { question, ...decided } }, taskCall !== undefined);
      return Promise.resolve(decided.outcome);
    }
    return new Promise((resolve) => {
      const withdraw = (): void => this.#withdraw(question.id);
      signal?.addEventListener("abort", withdraw);
      this.#open.set(question.id, {
        taskCall,
        resolve(outcome) {
          signal?.removeEventListener("abort", withdraw);
          resolve(outcome);
        },
      });
      this.#report({ type: "interaction.asked", data: question }, taskCall !== undefined);
      this.#onChange();
    });
  }

  /** The service repeats answers after a reconnect, so one for a question that is not open is ignored. */
  answer(id: string, outcome: Outcome): void {
    this.#open.get(id)?.resolve(outcome);
    if (this.#open.delete(id)) this.#onChange();
  }

  /** Each is reported as withdrawn, because it may have been on its way to the service when the cancel was sent. */
  cancel(matches: (taskCall: string | undefined) => boolean): void {
    for (const [id, { taskCall }] of this.#open) if (matches(taskCall)) this.#withdraw(id);
  }

  #withdraw(id: string): void {
    this.#report({ type: "interaction.withdrawn", data: { id } }, this.#open.get(id)?.taskCall !== undefined);
    this.answer(id, CANCELLED);
  }
}
