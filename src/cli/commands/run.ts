/** Starts a run of one agent, or of several. */

import { startSeveral } from "../../client/several-agents.ts";
import { errorStatus, RunholdError } from "../../wire/errors.ts";
import type { NewRun, Run } from "../../wire/runs.ts";
import { readPromptAndFiles } from "../attachments.ts";
import { type ClientFlags, requireClient, requireQuickClient } from "../client.ts";
import { findAgent } from "../lookup.ts";
import { chooseHere } from "../run-location.ts";
import { likelyRequest, type RunRequestFlags, runRequest } from "../run-request.ts";
import { note, report } from "../terminal/output.ts";
import { waitFor } from "../terminal/spinner.ts";
import { type WorktreeFlags, withWorktree } from "../worktree-flags.ts";

interface RunFlags extends ClientFlags, RunRequestFlags, WorktreeFlags {
  attach?: string[];
  quiet?: boolean;
  detach?: boolean;
}

/** What shows a run is loaded while its agent starts, and not before. */
const followFirstPrompt: typeof import("./follow.ts").followFirstPrompt = async (...args) =>
  (await import("./follow.ts")).followFirstPrompt(...args);

export async function run(agent: string, typed: string | undefined, flags: RunFlags): Promise<void> {
  if (agent.includes(",")) return runSeveral(agent, typed, flags);
  const { text, prompt } = await readPromptAndFiles(typed, flags.attach);
  const client = await requireQuickClient(flags);
  const create = (request: Omit<NewRun, "prompt">): Promise<Run> =>
    withWorktree(flags, text, (worktree) => client.createRun({ ...request, ...worktree, prompt }));
  // Looking the agent and the directory up first would take three round trips. After a refusal that is worth it, since
  // it finds another place or a better message.
  const likely = await likelyRequest(client.connection.url, agent, flags);
  const lookUpAndCreate = async (): Promise<Run> => {
    const here = await chooseHere(client, flags);
    return waitFor("Starting", runRequest(client, agent, flags, here).then(create));
  };
  const created =
    (likely && (await waitFor("Starting", create(likely)).catch(unlessRefused))) ?? (await lookUpAndCreate());
  if (flags.detach) return report(flags, created, created.id);
  await followFirstPrompt(client, created, flags);
}

/** The runs work at once, and are shown one after another. */
async function runSeveral(names: string, typed: string | undefined, flags: RunFlags): Promise<void> {
  if (flags.config)
    throw new RunholdError("invalid_request", "--config is for one agent. Put the options in each agent's revision.");
  const { text, prompt } = await readPromptAndFiles(typed, flags.attach);
  const client = await requireClient(flags);
  const distinct = new Set(names.split(",").map((name) => name.trim().toLowerCase()));
  const agents = await Promise.all([...distinct].map((name) => findAgent(client, name)));
  const request = await runRequest(client, agents[0]?.name ?? "", flags, await chooseHere(client, flags));
  function onStarted(run: Run): void {
    if (flags.detach) report(flags, run, run.id);
    else if (!flags.quiet) note(`Started ${run.id} of ${run.agent}`, "dim");
  }
  const runs = await withWorktree({ ...flags, worktree: true }, text, (worktree) =>
    startSeveral(client, agents, { ...request, ...worktree, prompt }, { onStarted }),
  );
  let exitCode = 0;
  for (const run of flags.detach ? [] : runs) {
    await followFirstPrompt(client, run, flags, runs);
    exitCode ||= Number(process.exitCode);
  }
  process.exitCode = exitCode;
  if (!flags.quiet) note(`Compare them at ${client.connection.url}/threads/${runs[0]?.threadId}`, "dim");
}

/** After any other failure the run may exist, and must not be started again. */
function unlessRefused(error: unknown): undefined {
  if (error instanceof RunholdError && (errorStatus[error.code] < 500 || error.code === "computer_offline"))
    return undefined;
  throw error;
}
