import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Diff } from "../../wire/runs.ts";
import { AgentError } from "../drivers/driver.ts";
import type { RunFolder } from "../workspace/run-folder.ts";
import { forkPoint } from "../worktrees/fork-point.ts";
import type { Checkpoint } from "./checkpoint.ts";
import { type Comparison, compare } from "./compare.ts";
import type { LedgerEntry } from "./ledger.ts";

const BEGAN_EARLIER =
  "The run began before its computer kept checkpoints of it, and its earlier changes are not shown.";

/** What the run has changed: up to now, or with `asOf: "checkpoint"` up to its latest checkpoint. */
export async function diffOfRun(run: RunFolder, asOf: "now" | "checkpoint"): Promise<Diff> {
  const checkpoints = run.requireCheckpoints();
  const { ledger, store, subject, prefix } = checkpoints;
  const { began, worktree, checkout } = run.record;
  const after = await (asOf === "now"
    ? checkpoints.look()
    : checkpoints.exclusively(() => checkpointIn(ledger.entries.at(-1))));
  if (began?.baseline) {
    // The first release kept only the run's own directory in its baseline.
    const before = { files: began.baseline, leftOut: [] };
    return compare(store.objects, { before, after, prefix, scope: worktree ? "" : prefix });
  }
  const start = ledger.own.find(({ checkpoint }) => checkpoint)?.checkpoint ?? after;
  const before: Comparison["before"] = { ...start };
  if (worktree && checkout) {
    const git = run.gitInWorktree(worktree);
    const isMerging = existsSync(join(checkout.gitDir, "MERGE_HEAD"));
    before.files = (await forkPoint(git, worktree, isMerging)) ?? start.files;
  }
  const diff = await compare(store.objects, { before, after, prefix, scope: subject.scope });
  const isLate = began !== undefined || ledger.own[0]?.failure !== undefined;
  return isLate ? { ...diff, incomplete: [BEGAN_EARLIER, ...diff.incomplete] } : diff;
}

/** What changed while a turn ran. One that is still running is compared with the directory as it is. */
export async function diffOfTurn(run: RunFolder, turnId: string, isRunning: boolean): Promise<Diff> {
  const checkpoints = run.requireCheckpoints();
  const { ledger, store, subject, prefix } = checkpoints;
  const around = await checkpoints.exclusively(() => ledger.around(turnId));
  const before = checkpointIn(around.before ?? (isRunning ? ledger.entries.at(-1) : undefined));
  const after = around.after || run.record.closedAt ? checkpointIn(around.after) : await checkpoints.look();
  return compare(store.objects, { before, after, prefix, scope: subject.scope });
}

export function checkpointIn(entry: LedgerEntry | undefined): Checkpoint {
  if (entry?.checkpoint) return entry.checkpoint;
  const message = entry
    ? `A checkpoint of that turn failed. ${entry.failure}`
    : "The computer has no checkpoint of that turn. It ran elsewhere, or before the computer's Runhold was upgraded.";
  throw new AgentError("no_checkpoint", message);
}
