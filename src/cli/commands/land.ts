/** The commands that decide what becomes of a run's work. */
import { confirm } from "@clack/prompts";
import type { Client } from "../../client/api.ts";
import { describeLanded } from "../../domain/history/notices.ts";
import {
  conflictPrompt,
  describeRest,
  describeTidied,
  planDiscard,
  planLateDiscard,
} from "../../domain/views/landing.ts";
import { RunholdError } from "../../wire/errors.ts";
import type { Diff } from "../../wire/runs.ts";
import type { LandAction } from "../../wire/workspaces.ts";
import { type ClientFlags, requireClient } from "../client.ts";
import { findRun } from "../lookup.ts";
import { forgetReviewed, reviewedVersion } from "../reviewed.ts";
import { findKeyboard, requireConsent } from "../terminal/keyboard.ts";
import { note, report } from "../terminal/output.ts";
import { waitFor } from "../terminal/spinner.ts";

interface LandFlags extends ClientFlags {
  message?: string;
  into?: string;
  trustHooks?: boolean;
}

export async function land(name: string, action: LandAction, flags: LandFlags): Promise<void> {
  const client = await requireClient(flags);
  const { id } = await findRun(client, name);
  const { message, into, trustHooks } = flags;
  const version = await reviewedVersion(id);
  try {
    const landed = await waitFor("Landing", client.landRun({ id, action, message, into, trustHooks, version }));
    report(flags, landed, describeLanded(action, landed));
    for (const line of describeRest(landed)) note(line, "yellow");
    await forgetReviewed(id);
  } catch (error) {
    if (!(error instanceof RunholdError)) throw error;
    if (error.code === "changes_moved") throw new RunholdError(error.code, `${error.message} Run: runhold diff ${id}`);
    if (error.code === "unreachable")
      throw new RunholdError(
        error.code,
        `${error.message}\nIf the landing had begun, it will be finished. See how it ends with: runhold watch ${id}`,
      );
    if (error.code !== "merge_conflict" || !error.files || !findKeyboard()) throw error;
    note(error.message, "yellow");
    await offerConflict(client, id, flags.into, error.files);
    process.exitCode = 1;
  }
}

async function offerConflict(client: Client, id: string, into: string | undefined, files: string[]): Promise<void> {
  if ((await confirm({ ...findKeyboard(), message: "Hand the conflict to the agent?" })) !== true) return;
  const target = into ?? (await client.getWorkspace({ id })).base ?? "its base branch";
  await client.createTurn({ id, prompt: conflictPrompt(target, files) });
  note(`The agent has it. Follow it with: runhold watch ${id}`);
}

export async function discard(name: string, flags: ClientFlags & { yes?: boolean }): Promise<void> {
  const client = await requireClient(flags);
  const { id, title, branch } = await findRun(client, name);
  if (branch) {
    const lastDiff = (): Promise<Diff | undefined> => client.getDiff({ id }).catch(() => undefined);
    const { summary, trashed } = await client
      .getWorkspace({ id })
      .then(planDiscard, async () => planLateDiscard(await lastDiff()));
    note([summary, ...trashed].join("\n  "), trashed.length > 0 ? "yellow" : undefined);
    await requireConsent(flags, `discard "${title ?? id}"`, "Nothing has been changed.");
  }
  const run = await waitFor("Discarding", client.discardRun({ id }));
  const { tidied } = run;
  if (tidied && !tidied.removed && !tidied.sharedWith)
    throw new RunholdError("computer_failed", describeTidied(tidied));
  report(
    flags,
    run,
    `Discarded ${id}. ${tidied ? describeTidied(tidied) : "Its worktree goes when its computer is next online."}`,
  );
  await forgetReviewed(id);
}
