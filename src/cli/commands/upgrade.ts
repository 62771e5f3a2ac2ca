import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { createClient } from "../../client/api.ts";
import { runholdHome } from "../../client/home.ts";
import { nodeConnection } from "../../client/node.ts";
import { agentEnvironment } from "../../daemon/launchers/environment.ts";
import { locate } from "../../daemon/launchers/locate.ts";
import { capture } from "../../daemon/process/capture.ts";
import { lockHolder } from "../../daemon/process/lock.ts";
import { restartRequestIn } from "../../daemon/restart.ts";
import { loadSettings } from "../../daemon/settings.ts";
import { ALLOW_REMOTE, daemonPackageOf } from "../../domain/pairing-command.ts";
import { RunholdError } from "../../wire/errors.ts";
import { VERSION } from "../../wire/version.ts";
import { requireConnection } from "../login.ts";
import { packageFile } from "../package-files.ts";
import { say } from "../terminal/output.ts";
import { waitFor } from "../terminal/spinner.ts";

const INSTALL_WITHIN_MS = 5 * 60_000;

export async function upgrade({ force }: { force?: boolean }): Promise<void> {
  const home = runholdHome();
  const settings = await loadSettings(home);
  // A computer that only has an editor is not paired, and has a login instead.
  const url = settings.url ?? (await requireConnection({})).url;
  const client = createClient(nodeConnection(url, settings.token));
  const { version } = await client.health();
  if (version === VERSION && !force) say(`This is version ${VERSION}, as is ${url}.`);
  else {
    await waitFor(`Installing version ${version}`, install(url, version));
    say(`Installed version ${version}.`);
  }

  if (!(await lockHolder(home))) return;
  // The daemon makes this file as it starts, and one of the first release does not.
  if (!existsSync(restartRequestIn(home)))
    return say("The daemon that is running is too old to restart itself. Restart it.");
  if (version === VERSION && !force) return;
  await writeFile(restartRequestIn(home), new Date().toISOString());
  say("The daemon restarts once its turns have ended.");
}

async function install(url: string, version: string): Promise<void> {
  const prefix = /^(.*)\/lib\/node_modules\/runhold\/$/.exec(packageFile(""))?.[1];
  if (prefix === undefined || existsSync(packageFile("wrangler.toml"))) {
    const fix = `Get version ${version} as you got this one, or pair again with: runhold computers pair NAME`;
    throw new RunholdError("invalid_request", `This runhold was not installed by a pairing command. ${fix}`);
  }
  const { path: program, env } = await locate("npm", (await agentEnvironment(process.env)).env);
  const args = [
    "install",
    "--global",
    "--prefix",
    prefix,
    ALLOW_REMOTE,
    "--prefer-online",
    url + daemonPackageOf(version),
  ];
  const { failure, stderr } = await capture({ program, args, env }, INSTALL_WITHIN_MS);
  if (failure)
    throw new RunholdError("upstream_failed", `npm ${failure}, so this is still version ${VERSION}.\n${stderr.trim()}`);
}
