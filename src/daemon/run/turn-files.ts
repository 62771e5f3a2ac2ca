import { actionOf } from "../../domain/policy/action.ts";
import type { PromptBlock, ToolCall } from "../../wire/content.ts";
import type { Report } from "../../wire/events.ts";
import type { OpenWorkspace, TurnBoundary } from "./services.ts";
import type { OrderedTurn } from "./turns.ts";

/** What is done with a run's files around each turn: a checkpoint on either side, and saving what its prompt brings. */
export class TurnFiles {
  /** Goes ahead of the next prompt. */
  preface?: PromptBlock;
  constructor(
    private readonly workspace: OpenWorkspace,
    private readonly emit: (report: Report) => void,
  ) {}

  /** The checkpoint before a turn keeps what the user has changed since the last one out of that turn's diff. */
  async before({ id: turnId, prompt, fromEditor = false }: OrderedTurn, opensTurn: boolean): Promise<PromptBlock[]> {
    const [withFiles] = await Promise.all([
      this.workspace.withFiles(prompt, fromEditor),
      opensTurn && this.#take({ opens: turnId }),
    ]);
    // An agent knows a slash command only at the very start of a prompt.
    const isCommand = prompt[0]?.type === "text" && /^\/[\w:-]+(\s|$)/.test(prompt[0].text);
    const preface = isCommand ? undefined : this.preface;
    if (preface) this.preface = undefined;
    return preface ? [preface, ...withFiles] : withFiles;
  }

  /** Nothing waits for this but the next checkpoint. Without turns, it follows work in the background. */
  after(turnIds: string[]): void {
    void this.#take({ closes: turnIds });
  }

  setWorking(isWorking: boolean): void {
    this.workspace.setWorking(isWorking);
  }

  noteCompleted(call: ToolCall): void {
    if (call.kind === "edit" || call.kind === "delete" || call.kind === "move")
      this.workspace.noteEdits(actionOf(call).paths);
  }

  close(): Promise<void> {
    return this.workspace.close();
  }

  async #take(boundary: TurnBoundary): Promise<void> {
    for (const report of await this.workspace.checkpoint(boundary)) this.emit(report);
  }
}
