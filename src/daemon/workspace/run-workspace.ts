import type { PromptBlock } from "../../wire/content.ts";
import type { Report, Workspace } from "../../wire/events.ts";
import type { Boundary } from "../checkpoints/checkpoint.ts";
import type { OpenWorkspace, SetupCommand } from "../run/services.ts";
import { pendingSetup } from "../worktrees/setup.ts";
import { saveAttachments, saveFile } from "./attachments.ts";
import type { RunFolder } from "./run-folder.ts";

export function warning(code: string, message: string): Report {
  return { type: "notice", data: { severity: "warning", code, message } };
}

/** A run's workspace, for as long as one attempt uses it. */
export class RunWorkspace implements OpenWorkspace {
  #branch: string | undefined;
  #lastProblem: string | undefined;

  constructor(
    private readonly run: RunFolder,
    readonly description: Workspace,
    readonly news: Report[],
    private readonly files: { attachments: string; setupApprovals: string },
  ) {
    this.#branch = description.branch;
  }

  async checkpoint(boundary: Boundary): Promise<Report[]> {
    if (boundary.opens || boundary.closes?.length) this.run.isWorking = boundary.opens !== undefined;
    const { checkpoint, failure } = (await this.run.checkpoints?.mark(boundary)) ?? {};
    const reports: Report[] = [];
    const problem =
      failure && `A checkpoint failed, so this turn's changes cannot be shown or gone back to. ${failure}`;
    if (problem && problem !== this.#lastProblem) reports.push(warning("checkpoint_failed", problem));
    this.#lastProblem = problem;
    if (this.#branch && checkpoint?.branch && checkpoint.branch !== this.#branch) {
      this.#branch = checkpoint.branch;
      reports.push({ type: "workspace.changed", data: { branch: checkpoint.branch } });
    }
    return reports;
  }

  withFiles(prompt: PromptBlock[], fromEditor = false): Promise<PromptBlock[]> {
    return saveAttachments(this.files.attachments, prompt, fromEditor);
  }

  saveNote(name: string, text: string): Promise<string> {
    return saveFile(this.files.attachments, name, text);
  }

  pendingSetup(): Promise<SetupCommand | undefined> {
    return pendingSetup(this.run, this.files.setupApprovals);
  }
}
