import {
  backedUpTables,
  findRestore,
  insertRestore,
  loadRows,
  markRestored,
  readRows,
  thingsInTheWay,
} from "../../db/backup.ts";
import { migrationNames } from "../../db/migrate.ts";
import type { Platform } from "../../service/env.ts";
import { requireSummary } from "../../service/runs.ts";
import { RunholdError, unwrap } from "../../wire/errors.ts";
import { handlersFor } from "../operation.ts";

async function requireRestoring({ db }: Platform, backupId: string): Promise<void> {
  if ((await findRestore(db, backupId))?.finishedAt !== null)
    throw new RunholdError("not_found", "That backup is not being loaded. Begin with: runhold restore FILE");
}

export const backupHandlers = handlersFor({
  async getBackup() {
    return { migrations: migrationNames, tables: backedUpTables };
  },

  backUpTable({ platform, params, query }) {
    return readRows(platform.db, params.table, query.cursor);
  },

  async backUpRun({ platform, params }) {
    await requireSummary(platform, params.id);
    const headers = { "content-type": "application/jsonl", "cache-control": "no-store" };
    return new Response(await platform.run(params.id).backUp(), { headers });
  },

  async beginRestore({ platform: { db }, params: { backupId }, body }) {
    if (body.migrations.some((name) => !migrationNames.includes(name)))
      throw new RunholdError(
        "invalid_request",
        "A newer Runhold made this backup. Upgrade the service first, with: runhold deploy",
      );
    const begun = await findRestore(db, backupId);
    const inTheWay = begun ? [] : await thingsInTheWay(db);
    if (inTheWay.length > 0) {
      const fix = "Deploy a new one, or start one with: runhold up --no-connect --data NEW_FOLDER";
      throw new RunholdError(
        "already_exists",
        `A backup loads only into an empty service, and this one has ${inTheWay.join(", ")}. ${fix}`,
      );
    }
    await insertRestore(db, backupId);
    return { finished: Boolean(begun?.finishedAt) };
  },

  async restoreTable({ platform, params, body }) {
    await requireRestoring(platform, params.backupId);
    await loadRows(platform.db, params.table, body.rows);
  },

  async restoreRun({ c, platform, params }) {
    await requireRestoring(platform, params.backupId);
    unwrap(await platform.run(params.id).restore(c.req.raw.body ?? new Blob([]).stream()));
  },

  async finishRestore({ platform, params }) {
    await platform.scheduler().reschedule(true);
    await markRestored(platform.db, params.backupId);
  },
});
