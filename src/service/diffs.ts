import pTimeout from "p-timeout";
import { now } from "../db/database.ts";
import type { OfRun } from "../wire/daemon-api.ts";
import { RunholdError } from "../wire/errors.ts";
import type { Workspace } from "../wire/events.ts";
import type { Diff, RunDiff } from "../wire/runs.ts";
import { callComputer } from "./computers.ts";
import type { Platform } from "./env.ts";
import { type Packed, pack } from "./packed.ts";
import type { RunAccess } from "./runs.ts";

/** A close waits this long for a last look at the directory. After that the diff of the latest turn stands. */
const LAST_LOOK_MS = 3000;

const fresh = (diff: Diff): Packed<RunDiff> => pack({ ...diff, takenAt: now(), stale: false });
const nothing = (...incomplete: string[]): Packed<RunDiff> => fresh({ files: [], incomplete });

export function ofRun({ run, origin }: RunAccess, workspace: Workspace): OfRun {
  return { runId: run.id, workspace, rules: origin.spec.permissionPolicy.rules };
}

function look(platform: Platform, access: RunAccess, workspace: Workspace): Promise<Diff> {
  return callComputer(platform, access.computer, "diff", ofRun(access, workspace));
}

export async function diffOfRun(platform: Platform, access: RunAccess): Promise<Packed<RunDiff>> {
  const { run, workspace } = access;
  if (!workspace) return nothing();
  const stub = platform.run(run.id);
  // A worktree that was kept can still be landed, and so is reviewed as it is now.
  if (run.status === "closed" && !(await stub.hasKeptWorktree())) {
    const unknown = run.lastStopReason ? ["The run was closed before its computer had sent a diff."] : [];
    return (await stub.lastDiff()) ?? nothing(...unknown);
  }
  try {
    const diff = await look(platform, access, workspace);
    await stub.saveDiff(pack(diff));
    return fresh(diff);
  } catch (error) {
    if (!(error instanceof RunholdError)) throw error;
    if (error.code === "no_checkpoint") return nothing(error.message);
    const last = await stub.lastDiff(error.code === "computer_offline" ? undefined : error.message);
    if (!last) throw error;
    return last;
  }
}

export async function diffOfTurn(platform: Platform, access: RunAccess, turnId: string): Promise<Packed<RunDiff>> {
  const { run, runtime, computer } = access;
  const open = runtime.turns.find(({ id }) => id === turnId);
  if (!open && !(await platform.run(run.id).turnEnding(turnId)))
    throw new RunholdError("not_found", `This run has no turn "${turnId}".`);
  if (open && !open.started) return nothing();
  const { rules } = access.origin.spec.permissionPolicy;
  const params = { runId: run.id, rules, turnId, isRunning: open !== undefined };
  return callComputer(platform, computer, "turn_diff", params).then(fresh, (error) => {
    if (error instanceof RunholdError && error.code === "no_checkpoint") return nothing(error.message);
    throw error;
  });
}

/** Stores the diff that a run is to keep once it is closed. */
export async function freezeDiff(platform: Platform, access: RunAccess): Promise<void> {
  const { run, workspace } = access;
  if (!workspace || run.status === "closed") return;
  const diff = await pTimeout(look(platform, access, workspace), { milliseconds: LAST_LOOK_MS }).catch(() => {});
  if (diff) await platform.run(run.id).saveDiff(pack(diff));
}
