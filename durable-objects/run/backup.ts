/** A run as it goes into a backup and comes out of one: its events, and what the log cannot rebuild. */
import { type Packed, pack, unpack } from "../../src/service/packed.ts";
import { RunEnd } from "../../src/wire/backup.ts";
import { accept, type Result, refuse } from "../../src/wire/errors.ts";
import type { RunEvent } from "../../src/wire/events.ts";
import { parseAs } from "../../src/wire/json.ts";
import type { RunDiff } from "../../src/wire/runs.ts";
import { FIRST_RETRY_MS } from "../shared/jobs.ts";
import type { RunCoordinator } from "./coordinator.ts";
import { savedParcel, saveParcel } from "./forking.ts";
import { eachLine } from "./rows.ts";

const RESTORED = "restored";

export function backupLines(run: RunCoordinator): Generator<Uint8Array | string> {
  const { store, log, state } = run;
  // These two are read together and now, since the run may go on while its lines are being sent.
  const [{ lastSeq }, { producer }] = [state(), log];
  return (function* () {
    for (let after = 0; after < lastSeq; ) {
      const slice = store.slice(after, lastSeq);
      yield slice.lines;
      after = slice.through;
    }
    const diff: Packed<RunDiff> | undefined = store.parts.read("diff");
    const end = { lastSeq, producer, diff: diff && unpack(diff), parcel: savedParcel(run) };
    yield `${JSON.stringify({ end } satisfies RunEnd)}\n`;
  })();
}

/**
 * Takes the next lines of a backup. Events that the log has are passed over, so any call can be repeated. They are
 * stored as they are and not parsed by their schema, which would drop the fields that only another release knows.
 */
export function restoreLines(run: RunCoordinator, lines: Uint8Array): Result<void> {
  const records = [...eachLine(lines)].map((line) => unpack<RunEvent | RunEnd>(line));
  const events = records.filter((record) => "seq" in record);
  const loaded = run.log.load(events);
  if (loaded.ok) run.indexer.noteRestored(events.at(-1)?.seq ?? 0);
  const last = records.at(-1);
  if (!loaded.ok || !last || "seq" in last) return loaded;
  const parsed = parseAs(RunEnd, last);
  if (!parsed.ok) return parsed;
  const { lastSeq, producer, diff, parcel } = parsed.value.end;
  if ((run.log.state?.lastSeq ?? 0) < lastSeq) return refuse("invalid_request", "The run's last events are missing.");
  if (run.ctx.storage.kv.get(RESTORED)) return accept(undefined);
  run.log.execute([], producer);
  if (diff) run.store.parts.write("diff", pack(diff));
  if (parcel) saveParcel(run, parcel);
  run.ctx.storage.kv.put(RESTORED, true);
  // The alarm lists the run, applies its deadlines, and asks for its link.
  run.runner.wakeBy(Date.now() + FIRST_RETRY_MS);
  return accept(undefined);
}
