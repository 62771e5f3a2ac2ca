/** The calls that wait for a computer to carry out an order, and the diff that is kept for when it cannot be asked. */

import type { LandCommand } from "../../src/domain/run/commands.ts";
import { isClosed } from "../../src/domain/run/phase.ts";
import { type Packed, pack, unpack } from "../../src/service/packed.ts";
import { accept, type Result, refuse } from "../../src/wire/errors.ts";
import type { DataOf } from "../../src/wire/events.ts";
import type { RunDiff } from "../../src/wire/runs.ts";
import type { Tidied } from "../../src/wire/workspaces.ts";
import type { RunCoordinator } from "./coordinator.ts";
import { waitForEvents } from "./waiting.ts";

/** Under the five minutes after which Node's `fetch` gives up. */
const LAND_WITHIN_MS = 4 * 60_000;
const TIDY_WITHIN_MS = 30_000;
const DELETED =
  "The run was deleted while it was being landed. Its computer goes on, so look in the repository for the outcome.";

export async function landAndWait(run: RunCoordinator, command: LandCommand): Promise<Result<DataOf<"land.ended">>> {
  const executed = run.execute([command]);
  if (!executed.ok) return executed;
  // A command that repeats the landing which is under way has joined it.
  const id = run.log.landing(command.id) ? command.id : (executed.value.landing?.id ?? "");
  const verdict = (): Result<DataOf<"land.ended">> | undefined => {
    const ended = run.log.landing(id)?.ended;
    return ended ? accept(ended) : run.erasing && refuse("not_found", DELETED);
  };
  const ended = verdict() ?? (await waitForEvents(run, LAND_WITHIN_MS, verdict));
  const late = run.state().landing?.started
    ? "The computer has not finished yet. It goes on, and the run's history will show how it ends."
    : "The computer has not begun, and may be asleep. It lands the run when it is back, unless you cancel the run first.";
  return ended ?? refuse("computer_failed", late);
}

export async function whenTidied(run: RunCoordinator): Promise<Tidied | undefined> {
  const isDone = (): true | undefined => run.state().cleanUp.is !== "owed" || undefined;
  if (!isDone()) await waitForEvents(run, TIDY_WITHIN_MS, isDone);
  const { cleanUp } = run.state();
  return cleanUp.is === "done" ? cleanUp.tidied : undefined;
}

/** `why` says why the computer gave none, where that is not just that it is offline. */
export function savedDiff(run: RunCoordinator, why?: string): Packed<RunDiff> | undefined {
  const packed = run.store.parts.read("diff");
  if (!packed) return undefined;
  // The first release stored no `incomplete`.
  const { incomplete = [], ...diff } = unpack<RunDiff>(packed);
  const frozen = isClosed(run.state());
  return pack({ ...diff, incomplete: why ? [why, ...incomplete] : incomplete, stale: !frozen, frozen });
}
