/** The commands that show a run as it happens. */
import { buffer } from "node:stream/consumers";
import { listAll } from "../../client/api.ts";
import type { Config } from "../../wire/content.ts";
import { RunholdError } from "../../wire/errors.ts";
import type { DataOf } from "../../wire/events.ts";
import type { Run } from "../../wire/runs.ts";
import { type ClientFlags, requireClient } from "../client.ts";
import { follow } from "../follow/follow.ts";
import { findAgent, findRun } from "../lookup.ts";
import { chooseLocation, type LocationFlags, warnIfOffline } from "../run-location.ts";
import { note, report } from "../terminal/output.ts";
import { waitFor } from "../terminal/spinner.ts";

interface RunFlags extends ClientFlags, LocationFlags {
  worktree?: boolean;
  config?: [string, string][];
  detach?: boolean;
}

export async function run(agent: string, typed: string | undefined, flags: RunFlags): Promise<void> {
  const prompt = await readPrompt(typed);
  const client = await requireClient(flags);
  const create = async (): Promise<Run> => {
    const [{ name }, location] = await Promise.all([findAgent(client, agent), chooseLocation(client, flags)]);
    return client.createRun({ agent: name, prompt, ...location, worktree: flags.worktree, config: configOf(flags) });
  };
  const created = await waitFor("Starting", create());
  if (flags.detach) return report(flags, created, created.id);
  note(`Run ${created.id} of ${created.agent}${created.workdir ? ` in ${created.workdir}` : ""}`, "dim");
  const { endings } = await follow(client, created, {
    after: 0,
    json: flags.json,
    isDone: ({ endings: [first] }) => Boolean(first?.[1]),
    cancel: () => client.cancelRun({ id: created.id }),
  });
  exitFor([...endings.values()][0]);
}

export async function prompt(
  name: string,
  typed: string | undefined,
  flags: ClientFlags & { steer?: boolean; detach?: boolean },
): Promise<void> {
  const prompt = await readPrompt(typed);
  const client = await requireClient(flags);
  const found = await findRun(client, name);
  const { id } = found;
  const { id: turnId } = await client.createTurn({ id, prompt, steer: flags.steer });
  if (flags.detach) return report(flags, { id: turnId, runId: id }, turnId);
  warnIfOffline(await client.getTarget({ id: found.targetId }));
  const { endings } = await follow(client, found, {
    after: found.lastSeq,
    pending: (await listAll((page) => client.listRunInteractions({ id, status: "pending", ...page }))).reverse(),
    json: flags.json,
    // A steering prompt has no output of its own.
    shows: (event) => flags.steer || (event.turnId ?? turnId) === turnId,
    isDone: ({ endings }) => Boolean(endings.get(turnId)),
    cancel: () => client.cancelRun({ id, turnId }),
  });
  exitFor(endings.get(turnId));
}

export async function watch(name: string, flags: ClientFlags & { follow?: boolean }): Promise<void> {
  const client = await requireClient(flags);
  const { endings } = await follow(client, await findRun(client, name), {
    after: 0,
    json: flags.json,
    isDone: ({ isIdle }) => isIdle && !flags.follow,
  });
  if (endings.size > 0) exitFor([...endings.values()].at(-1));
}

function exitFor(ending: DataOf<"turn.ended"> | undefined): void {
  process.exitCode = ending?.stopReason === "end_turn" ? 0 : 1;
}

async function readPrompt(typed: string | undefined): Promise<string> {
  const fromStdin = typed === "-" || (typed === undefined && !process.stdin.isTTY);
  const prompt = fromStdin ? new TextDecoder().decode(await buffer(process.stdin)).replace(/\r?\n$/, "") : typed;
  if (prompt?.trim()) return prompt;
  throw new RunholdError("invalid_request", "The prompt is missing. Give it in quotes, or pipe it in.");
}

function configOf({ config }: RunFlags): Config | undefined {
  const typed = (value: string): string | boolean => (/^(true|false)$/.test(value) ? value === "true" : value);
  return config && Object.fromEntries(config.map(([optionId, value]) => [optionId, typed(value.trim())]));
}
