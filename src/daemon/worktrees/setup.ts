import { join } from "node:path";
import * as z from "zod";
import { readJsonFile } from "../../client/read-json-file.ts";
import { writeSecretFile } from "../../client/write-secret-file.ts";
import type { SetupCommand } from "../run/services.ts";
import type { RunFolder } from "../workspace/run-folder.ts";
import { ignoredIn } from "./unsaved.ts";

const SETTINGS_FILE = "runhold.json";

const RepositorySettings = z.strictObject({
  $schema: z.string().optional(),
  worktree: z.strictObject({ setup: z.string().trim().max(20_000).optional() }).optional(),
});

/** The set-up command that a person last approved, by repository. */
const Approvals = z.record(z.string(), z.string());

/** The repository's set-up command, if the run's worktree has yet to have it run. */
export async function pendingSetup(run: RunFolder, approvalsFile: string): Promise<SetupCommand | undefined> {
  const { worktree, checkout } = run.record;
  if (worktree?.stage !== "added" || !checkout) return undefined;
  const git = run.gitInWorktree(worktree);
  const finish = async (): Promise<void> => run.saveWorktree({ stage: "set_up", provided: await ignoredIn(git) });
  const read = (folder: string): Promise<z.infer<typeof RepositorySettings> | undefined> =>
    readJsonFile(join(folder, SETTINGS_FILE), RepositorySettings).catch(async (error) => {
      await finish();
      throw error;
    });
  // The source's file serves where the file is not committed.
  const command = ((await read(worktree.folder)) ?? (await read(worktree.source)))?.worktree?.setup;
  if (!command) return void (await finish());

  const approvals = async (): Promise<z.infer<typeof Approvals>> =>
    (await readJsonFile(approvalsFile, Approvals).catch(() => undefined)) ?? {};
  return {
    command,
    directory: worktree.folder,
    isApproved: async () => (await approvals())[checkout.commonDir] === command,
    approve: async () => writeSecretFile(approvalsFile, { ...(await approvals()), [checkout.commonDir]: command }),
    finish,
  };
}
