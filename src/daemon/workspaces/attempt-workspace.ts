import { dirname, resolve } from "node:path";
import type { PromptBlock } from "../../wire/content.ts";
import type { Workspace as Description, Report } from "../../wire/events.ts";
import type { Share } from "../checkouts/lock.ts";
import type { OpenWorkspace, SetupCommand } from "../run/services.ts";
import { destinationOf, isInside } from "../shared/paths.ts";
import { isInRepository } from "../shared/roots.ts";
import { saveAttachments, saveFile } from "./attachments.ts";
import type { Boundary } from "./checkpoints/checkpoint.ts";
import type { Interval } from "./checkpoints/checkpoints.ts";
import { pendingSetup, type SetupApprovals } from "./setup.ts";
import type { Workspace } from "./workspace.ts";

const MOST_EDITED_ELSEWHERE = 50;

export function notice(severity: "info" | "warning", code: string, message: string): Report {
  return { type: "notice", data: { severity, code, message } };
}

/** A run's workspace, for as long as one attempt uses it. It holds a share of the checkout's lock while the agent works. */
export class AttemptWorkspace implements OpenWorkspace {
  #branch: string | undefined;
  #lastProblem: string | undefined;
  /** For the work since the last checkpoint. It ends with the next one. */
  #share?: Promise<Share | undefined>;
  #terminal?: Promise<Share | undefined>;
  #isWorking = false;
  #hasWorked = false;
  #edited: string[] = [];

  constructor(
    private readonly workspace: Workspace,
    readonly description: Description,
    readonly news: Report[],
    private readonly files: { attachments: string; approvals: SetupApprovals },
  ) {
    this.#branch = description.branch;
  }

  setWorking(isWorking: boolean): void {
    this.#isWorking = isWorking;
    if (!isWorking) return;
    this.#share ??= this.#takeShare();
    this.#setHasWorked(true);
  }

  async holdForTerminal(): Promise<void> {
    this.#terminal ??= this.#takeShare();
    await this.#terminal;
  }

  noteEdits(paths: string[]): void {
    this.#edited.push(...paths);
  }

  async checkpoint(boundary: Boundary): Promise<Report[]> {
    const { checkpoints } = this.workspace;
    if (boundary.opens) this.#share ??= this.#takeShare();
    const held = this.#share;
    const endsWork = !boundary.opens && !this.#isWorking;
    if (endsWork) this.#share = undefined;
    const [byRun, edited] = [this.#hasWorked, this.#edited.splice(0)];
    // The checkpoint is asked for at once, ahead of any diff. It waits for the share, so no turn opens during a landing.
    const interval = async (): Promise<Interval> => ({
      byRun: byRun || undefined,
      overlapped: ((await held)?.wasOverlapped && byRun) || undefined,
      editedElsewhere: await this.#elsewhere(edited),
    });
    const marked = checkpoints?.mark(boundary, interval());
    this.#setHasWorked(!endsWork);
    if (endsWork) (await held)?.windDown();
    const { checkpoint, failure } = (await marked) ?? {};
    if (endsWork) (await held)?.release();

    const reports: Report[] = [];
    const problem =
      failure && `A checkpoint failed, so this turn's changes cannot be shown or gone back to. ${failure}`;
    if (problem && problem !== this.#lastProblem) reports.push(notice("warning", "checkpoint_failed", problem));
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
    return pendingSetup(this.workspace, this.files.approvals);
  }

  async close(): Promise<void> {
    this.#isWorking = false;
    const [terminal, open] = [this.#terminal, this.workspace.checkpoints?.ledger.openTurn];
    this.#terminal = undefined;
    if (this.#share) await this.checkpoint({ closes: open ? [open] : [] });
    (await terminal)?.release();
  }

  #setHasWorked(hasWorked: boolean): void {
    this.#hasWorked = hasWorked;
    const { checkpoints } = this.workspace;
    if (checkpoints) checkpoints.isAtWork = hasWorked;
  }

  /** A run without checkpoints works in something as wide as a home directory, and holds up nothing inside that. */
  async #takeShare(): Promise<Share | undefined> {
    const { checkpoints, services, runId } = this.workspace;
    return checkpoints && services.checkouts.locks.share(checkpoints.checkout, runId);
  }

  /** Agents keep plans and notes outside the directory too, so only files of a repository count. */
  async #elsewhere(paths: string[]): Promise<string[] | undefined> {
    const top = this.workspace.checkout?.top ?? this.description.workdir;
    const real = await Promise.all(
      [...new Set(paths)].map((path) => destinationOf(resolve(this.description.workdir, path))),
    );
    const others = real
      .filter((path) => path !== undefined)
      .filter((path) => !isInside(top, path) && isInRepository(dirname(path)));
    return others.length > 0 ? others.slice(0, MOST_EDITED_ELSEWHERE) : undefined;
  }
}
