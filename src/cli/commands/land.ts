/** The commands that decide what becomes of a run's work. */
import { confirm } from "@clack/prompts";
import type { Client } from "../../client/api.ts";
import { describeLanded } from "../../domain/history/notices.ts";
import { conflictPrompt, describeLosses } from "../../domain/views/landing.ts";
import { RunholdError } from "../../wire/errors.ts";
import type { LandAction } from "../../wire/workspaces.ts";
import { type ClientFlags, requireClient } from "../client.ts";
import { findRun } from "../lookup.ts";
import { findKeyboard, requireConsent } from "../terminal/keyboard.ts";
import { note, report } from "../terminal/output.ts";
import { waitFor } from "../terminal/spinner.ts";

interface LandFlags extends ClientFlags {
  message?: string;
  into?: string;
}

export async function land(name: string, action: LandAction, flags: LandFlags): Promise<void> {
  const client = await requireClient(flags);
  const { id } = await findRun(client, name);
  try {
    const landed = await waitFor("Landing", client.landRun({ id, action, message: flags.message, into: flags.into }));
    report(flags, landed, describeLanded(action, landed));
  } catch (error) {
    if (!(error instanceof RunholdError && error.files && findKeyboard())) throw error;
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
  const { id, title, branch, targetId } = await findRun(client, name);
  const { online } = await client.getTarget({ id: targetId });
  if (branch && !online) note("Its computer is offline, so what would be lost is not known.", "yellow");
  const unsaved = branch && online ? (await client.getWorkspace({ id })).unsaved : undefined;
  const losses = unsaved ? describeLosses(unsaved) : [];
  if (losses.length > 0) note(["This will be lost:", ...losses].join("\n  "), "yellow");
  if (branch) await requireConsent(flags, `discard "${title ?? id}", with its worktree and the branch ${branch}`);
  const run = await waitFor("Discarding", client.discardRun({ id }));
  report(flags, run, `Discarded ${id}.${online ? "" : " Its worktree goes when its computer is next online."}`);
}
