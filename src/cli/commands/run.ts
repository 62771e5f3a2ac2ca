/** The commands that show a run as it happens. */

import type { Client } from "../../client/api.ts";
import { openHistory } from "../../client/history.ts";
import { startSeveral } from "../../client/several-agents.ts";
import { History } from "../../domain/history/history.ts";
import { errorStatus, RunholdError } from "../../wire/errors.ts";
import type { AfterFailure } from "../../wire/events.ts";
import type { NewRun, Run } from "../../wire/runs.ts";
import { readPromptAndFiles } from "../attachments.ts";
import { type ClientFlags, requireClient, requireQuickClient } from "../client.ts";
import { type Following, follow } from "../follow/follow.ts";
import { PromptWork } from "../follow/prompt-work.ts";
import { findAgent, findRun } from "../lookup.ts";
import { chooseHere, warnIfOffline } from "../run-location.ts";
import { likelyRequest, type RunRequestFlags, runRequest } from "../run-request.ts";
import { note, report } from "../terminal/output.ts";
import { waitFor } from "../terminal/spinner.ts";
import { type WorktreeFlags, withWorktree } from "../worktree-flags.ts";

interface RunFlags extends ClientFlags, RunRequestFlags, WorktreeFlags {
  attach?: string[];
  quiet?: boolean;
  detach?: boolean;
}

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

/** Ctrl-C cancels every run of `together`. */
export async function followFirstPrompt(
  client: Client,
  created: Run,
  flags: Pick<RunFlags, "json" | "quiet">,
  together: Run[] = [created],
): Promise<void> {
  if (!flags.quiet)
    note(`Run ${created.id} of ${created.agent}${created.workdir ? ` in ${created.workdir}` : ""}`, "dim");
  const cancel = (): Promise<unknown> => Promise.all(together.map(({ id }) => client.cancelRun({ id })));
  await followPrompt(client, created, new PromptWork(), {
    history: new History(),
    after: 0,
    json: flags.json,
    quiet: flags.quiet,
    cancel,
  });
}

/** After any other failure the run may exist, and must not be started again. */
function unlessRefused(error: unknown): undefined {
  if (error instanceof RunholdError && (errorStatus[error.code] < 500 || error.code === "computer_offline"))
    return undefined;
  throw error;
}

export async function prompt(
  name: string,
  typed: string | undefined,
  flags: ClientFlags & {
    steer?: boolean;
    afterFailure?: AfterFailure;
    detach?: boolean;
    attach?: string[];
    quiet?: boolean;
  },
): Promise<void> {
  const { prompt } = await readPromptAndFiles(typed, flags.attach);
  const client = await requireClient(flags);
  const found = await findRun(client, name);
  const { id } = found;
  const { history, page } = await openHistory(client, id, 1);
  // A person at a terminal would not want a prompt to run after a failure. A script keeps the API's default.
  const { steer, afterFailure = process.stdin.isTTY && process.stdout.isTTY ? "hold" : undefined } = flags;
  const { id: turnId } = await client.createTurn({ id, prompt, steer, afterFailure });
  if (flags.detach) return report(flags, { id: turnId, runId: id }, turnId);
  warnIfOffline(await client.getTarget({ id: found.targetId }));
  const work = new PromptWork(turnId);
  await followPrompt(client, found, work, {
    history,
    after: page.lastSeq,
    quiet: flags.quiet,
    json: flags.json,
    // What the agent says after a steer is part of the turn that was steered.
    shows: (event) => steer || work.includes(event.turnId),
    cancel: () =>
      Promise.all([
        ...[turnId, ...work.replyIds].map((turnId) => client.cancelRun({ id, turnId })),
        ...work.subAgentIds.map((taskId) => client.cancelRun({ id, taskId })),
      ]),
  });
}

async function followPrompt(
  client: Client,
  run: Run,
  work: PromptWork,
  following: Omit<Following, "onEvent" | "isDone">,
): Promise<void> {
  const { history } = following;
  await follow(client, run, {
    ...following,
    onEvent: (event, changes) => work.note(event, changes, history),
    isDone: () => work.isDone(history),
  });
  process.exitCode = work.succeeded ? 0 : 1;
}

export async function watch(name: string, flags: ClientFlags & { follow?: boolean }): Promise<void> {
  const client = await requireClient(flags);
  const found = await findRun(client, name);
  const history = new History();
  await follow(client, found, {
    history,
    after: 0,
    json: flags.json,
    isDone: () => history.status === "idle" && !flags.follow,
  });
  const { lastStopReason } = await client.getRun({ id: found.id });
  process.exitCode = lastStopReason === null || lastStopReason === "end_turn" ? 0 : 1;
}
