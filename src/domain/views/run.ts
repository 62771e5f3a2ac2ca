import type { Run, Runtime } from "../../wire/runs.ts";
import { isLive } from "../run/attempt.ts";
import { isClosed } from "../run/phase.ts";
import { spentPart, workedMs } from "../run/spending.ts";
import { type RunState, statusOf, turnsThatAre, workdirOf } from "../run/state.ts";
import { clip } from "../size.ts";

const MOST_LISTED_TASKS = 50;
const LONGEST_PATH = 4096;

export function runView(run: RunState): Run {
  const { id, threadId, agent, revision, user, targetId, folderId } = run.origin;
  const [blocking] = run.pending;
  const view: Run = {
    id,
    threadId,
    agent,
    revision,
    user,
    targetId,
    folderId,
    workdir: workdirOf(run),
    project: (run.origin.workdir ?? workdirOf(run))?.split("/").findLast(Boolean),
    branch: run.workspace?.branch ?? null,
    discarded: run.cleanUp.discards || undefined,
    forkedFrom: run.origin.forkedFrom,
    forkedFiles: run.origin.forkedFiles?.how,
    inRepository: run.workspace ? (run.workspace.repository ?? run.workspace.baseline !== undefined) : undefined,
    inTerminal: (run.terminal !== null && !isClosed(run)) || undefined,
    title: run.title,
    status: statusOf(run),
    blockingInteractionId: blocking?.id ?? null,
    blockedReason: blocking?.kind ?? null,
    lastStopReason: run.lastStopReason,
    heldTurns: turnsThatAre("held", run).length,
    background: run.background.map(({ id, title, kind }) => ({ id, title, kind })),
    lastSeq: run.lastSeq,
    usage: run.usage,
    workedSeconds: run.budget && workedMs(run, run.updatedAt) / 1000,
    budget: run.budget,
    budgetSpent: spentPart(run, run.updatedAt),
    quota: run.quota.length > 0 ? run.quota : undefined,
    waitForQuota: run.waitForQuota || undefined,
    resumesAt: run.turns.find(({ hold }) => hold?.until)?.hold?.until,
    automationId: run.origin.automationId,
    createdAt: run.createdAt,
    updatedAt: run.updatedAt,
  };
  // It goes in a row of D1, where one that is too large would stop the run's listing and its notifications.
  return clip({ ...view, background: view.background.slice(0, MOST_LISTED_TASKS) }, LONGEST_PATH);
}

export function runtimeView(run: RunState): Runtime {
  return {
    attempt: run.attempt.number - Number(run.attempt.is === "due"),
    live: isLive(run),
    workdir: workdirOf(run),
    configOptions: run.configOptions,
    availableCommands: run.availableCommands,
    modeLocked: run.origin.spec.permissionPolicy.rules.length > 0,
    plan: run.plan,
    turns: run.turns.map(({ id, status, hold }) => ({ id, started: status === "running", hold })),
  };
}
