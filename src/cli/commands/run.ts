/** Starts a run of one agent, or of several. */

import { startSeveral } from "../../client/several-agents.ts";
import { RunholdError } from "../../wire/errors.ts";
import type { Run } from "../../wire/runs.ts";
import { readPromptAndFiles } from "../attachments.ts";
import { type ClientFlags, requireClient } from "../client.ts";
import { findAgent } from "../lookup.ts";
import { warnIfOffline, withDirectoryHint } from "../run-location.ts";
import { type RunRequestFlags, runRequest } from "../run-request.ts";
import { note, report } from "../terminal/output.ts";
import { waitFor } from "../terminal/spinner.ts";

interface RunFlags extends ClientFlags, RunRequestFlags {
  base?: string;
  branch?: string;
  attach?: string[];
  quiet?: boolean;
  detach?: boolean;
}

/** Several runs work at once, and are shown one after another. */
export async function run(agents: string, typed: string | undefined, flags: RunFlags): Promise<void> {
  const names = [...new Set(agents.split(",").map((name) => name.trim().toLowerCase()))];
  const isSeveral = names.length > 1;
  if (isSeveral && flags.config)
    throw new RunholdError("invalid_request", "--config is for one agent. Put the options in each agent's revision.");
  const prompt = await readPromptAndFiles(typed, flags.attach);
  const client = await requireClient(flags);
  const { base, branch } = flags;
  const request = { ...(await runRequest(client, flags)), base, branch, prompt, checkWorkdir: true };

  function onStarted(run: Run): void {
    if (flags.detach) report(flags, run, run.id);
    else if (isSeveral && !flags.quiet) note(`Started ${run.id} of ${run.agent}`, "dim");
  }
  async function start(): Promise<Run[]> {
    if (isSeveral)
      return startSeveral(client, await Promise.all(names.map((name) => findAgent(client, name))), request, {
        onStarted,
      });
    const created = await waitFor("Starting", client.createRun({ ...request, agent: names.join() }));
    onStarted(created);
    return [created];
  }
  const runs = await start().catch((error) => Promise.reject(withDirectoryHint(error, flags)));
  const [first] = runs;
  if (!first) return;

  // What shows a run is loaded while its agent starts, and not before.
  const [{ followFirstPrompt }] = await Promise.all([
    import("./follow.ts"),
    client.getTarget({ id: first.targetId }).then(warnIfOffline),
  ]);
  let exitCode = 0;
  for (const run of flags.detach ? [] : runs) {
    await followFirstPrompt(client, run, flags, runs);
    exitCode ||= Number(process.exitCode);
  }
  process.exitCode = exitCode;
  if (isSeveral && !flags.quiet) note(`Compare them at ${client.connection.url}/threads/${first.threadId}`, "dim");
}
