import { EventEmitter, once } from "node:events";
import { join } from "node:path";
import pLimit from "p-limit";
import * as z from "zod";
import { readJsonFile } from "../../client/read-json-file.ts";
import { writeSecretFile } from "../../client/write-secret-file.ts";
import { watchWhatIsMade } from "../checkouts/add-worktree.ts";
import type { SetupCommand } from "../run/services.ts";
import { readRecord } from "../shared/read-record.ts";
import type { Workspace } from "./workspace.ts";

const SETTINGS_FILE = "runhold.json";

const RepositorySettings = z.strictObject({
  $schema: z.string().optional(),
  worktree: z.strictObject({ setup: z.string().trim().max(20_000).optional() }).optional(),
});

/** The set-up command that a person last approved, by repository. */
export class SetupApprovals {
  readonly #events = new EventEmitter().setMaxListeners(0);
  readonly #saves = pLimit(1);

  constructor(private readonly file: string) {}

  has(repository: string, command: string): boolean {
    return this.#read()[repository] === command;
  }

  async add(repository: string, command: string): Promise<void> {
    await this.#saves(() => writeSecretFile(this.file, { ...this.#read(), [repository]: command }));
    this.#events.emit(`${repository}\0${command}`);
  }

  async whenAdded(repository: string, command: string, signal: AbortSignal): Promise<void> {
    await once(this.#events, `${repository}\0${command}`, { signal });
  }

  #read(): Record<string, string> {
    return readRecord(this.file, z.record(z.string(), z.string())) ?? {};
  }
}

/** The repository's set-up command, if the run's worktree has yet to have it run. */
export async function pendingSetup(
  { checkout, runId, services }: Workspace,
  approvals: SetupApprovals,
): Promise<SetupCommand | undefined> {
  if (!checkout?.isWorktree() || checkout.worktree.stage !== "added") return undefined;
  const { commonDir } = checkout.repository;
  const finish = (): Promise<void> => checkout.saveWorktree({ stage: "set_up" });
  const read = (folder: string): Promise<z.infer<typeof RepositorySettings> | undefined> =>
    readJsonFile(join(folder, SETTINGS_FILE), RepositorySettings).catch(async (error) => {
      await finish();
      throw error;
    });
  // The source's file serves where the file is not committed.
  const command = ((await read(checkout.top)) ?? (await read(checkout.worktree.source)))?.worktree?.setup;
  if (!command) return void (await finish());

  return {
    command,
    directory: checkout.top,
    isApproved: () => approvals.has(commonDir, command),
    approve: () => approvals.add(commonDir, command),
    whenApproved: (signal) => approvals.whenAdded(commonDir, command, signal),
    async during(run) {
      const share = await services.checkouts.locks.share(checkout, runId);
      try {
        const noteMade = await watchWhatIsMade(checkout);
        return await run().finally(noteMade);
      } finally {
        share.release();
      }
    },
    finish,
  };
}
