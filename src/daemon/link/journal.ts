import { appendFileSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { orElse } from "../shared/or-else.ts";

/**
 * What this computer has done for a run. It outlives the spools, so that a service whose data has been restored from an
 * earlier copy is found out, and cannot have a prompt run again.
 */
export interface Journal {
  /** The latest attempt whose end the service has stored, or 0. */
  readonly endedAttempt: number;
  noteEnded(attempt: number): void;
  hasStarted(turnId: string): boolean;
  noteStarted(turnId: string): void;
}

const KEEP_FOR_MS = 366 * 24 * 60 * 60_000;

/** A file with a line for each fact. If the disk fails, the facts are still known until the daemon stops. */
export class FileJournal implements Journal {
  endedAttempt = 0;
  readonly #lines: Set<string>;

  constructor(
    private readonly folder: string,
    private readonly runId: string,
  ) {
    this.#lines = new Set(orElse(() => readFileSync(join(folder, runId), "utf8"), "").split("\n"));
    for (const line of this.#lines)
      this.endedAttempt = Math.max(this.endedAttempt, Number(/^ended (\d{1,9})$/.exec(line)?.[1] ?? 0));
  }

  noteEnded(attempt: number): void {
    this.endedAttempt = Math.max(this.endedAttempt, attempt);
    this.#add(`ended ${attempt}`);
  }

  hasStarted(turnId: string): boolean {
    return this.#lines.has(`started ${turnId}`);
  }

  noteStarted(turnId: string): void {
    this.#add(`started ${turnId}`);
  }

  #add(line: string): void {
    this.#lines.add(line);
    orElse(() => {
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      // The line break goes first, so that a line which a crash left torn does not spoil this one.
      appendFileSync(join(this.folder, this.runId), `\n${line}`, { mode: 0o600 });
    }, undefined);
  }
}

/** Removes the journals of runs that have done nothing here for a year. */
export function pruneJournals(folder: string): void {
  for (const name of orElse(() => readdirSync(folder), [])) {
    const path = join(folder, name);
    orElse(() => Date.now() - statSync(path).mtimeMs > KEEP_FOR_MS && rmSync(path), undefined);
  }
}
