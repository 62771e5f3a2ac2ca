import { join } from "node:path";
import pRetry from "p-retry";
import * as z from "zod";
import { createClient } from "../../client/api.ts";
import { runholdHome } from "../../client/home.ts";
import { nodeConnection } from "../../client/node.ts";
import { readJsonFile } from "../../client/read-json-file.ts";
import { writeSecretFile } from "../../client/write-secret-file.ts";
import { ServiceUrl } from "../../wire/common.ts";
import { messageOf, RunholdError } from "../../wire/errors.ts";
import { AdminFile } from "../admin-token.ts";
import { chooseAccount } from "../deploy/account.ts";
import { announceDisruption } from "../deploy/disruption.ts";
import { builtConfig, provideAdminToken, provideDatabase } from "../deploy/steps.ts";
import { provideWorkersDev } from "../deploy/workers-dev.ts";
import { Wrangler } from "../deploy/wrangler.ts";
import { parseFlag } from "../flag.ts";
import { findLogin, Login, loginPath } from "../login.ts";
import { commandName, requireFullPackage } from "../package-files.ts";
import { note, report } from "../terminal/output.ts";
import { waitFor } from "../terminal/spinner.ts";
import { readWorkerConfig, type WorkerConfig } from "../worker-config.ts";

interface DeployFlags {
  name?: string;
  url?: string;
  subdomain?: string;
  newToken?: boolean;
  dryRun?: boolean;
  yes?: boolean;
  json?: boolean;
}

const WorkerName = z
  .string()
  .trim()
  .toLowerCase()
  .regex(/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/, "use up to 63 letters, digits and inner dashes");

/** A new address, and a new secret, take a while to reach every data centre. */
const PATIENCE = { retries: Number.POSITIVE_INFINITY, maxRetryTime: 90_000, minTimeout: 250, maxTimeout: 3000 };

export async function deploy(flags: DeployFlags): Promise<void> {
  requireFullPackage("deploy");
  const name = flags.name === undefined ? undefined : parseFlag("--name", WorkerName, flags.name);
  const asked = flags.url === undefined ? undefined : parseFlag("--url", ServiceUrl, flags.url);
  const config = builtConfig(readWorkerConfig(), name);
  await Wrangler.use(async (wrangler) => {
    await wrangler.configure(config);
    if (flags.dryRun) {
      await wrangler.interact("deploy", "--dry-run");
      return report(flags, { name: config.name }, `"${config.name}" is ready to deploy. Nothing was sent.`);
    }
    const { addresses, token } = await publish(wrangler, config, { ...flags, url: asked });
    const url = asked ?? addresses.find((address) => address.startsWith("https://"));
    if (!url) throw new RunholdError("invalid_request", "It is deployed, but not on workers.dev. Add --url URL.");
    await welcome(url, addresses, token ?? (await savedToken(url)), flags);
  });
}

/** The schema goes first, so that a migration that fails leaves the old version serving. */
async function publish(
  wrangler: Wrangler,
  built: WorkerConfig,
  { newToken, subdomain: typed, url, yes }: DeployFlags,
): Promise<{ addresses: string[]; token: string | undefined }> {
  const subdomain = typed === undefined ? undefined : parseFlag("--subdomain", WorkerName, typed);
  const account_id = await chooseAccount(wrangler, built.account_id);
  const workersDev = await provideWorkersDev(wrangler, account_id, built.name, subdomain);
  const tokenPath = join(runholdHome(), "deployments", `${built.name}-${account_id}.json`);
  if (workersDev.isDeployed) {
    const current = await currentLogin(url, workersDev.url, tokenPath);
    await announceDisruption(current.url, current.token, { yes });
  }
  // Wrangler would turn the address back on, after the user has turned it off in the dashboard.
  const config = { ...(!workersDev.isOn && { workers_dev: false }), ...built, account_id };
  await wrangler.configure(config);
  const [database] = config.d1_databases;
  const id = database.database_id ?? (await provideDatabase(wrangler, database.database_name));
  await wrangler.configure({ ...config, d1_databases: [{ ...database, database_id: id }] });
  await waitFor("Migrating the database", wrangler.run(["d1", "migrations", "apply", database.binding, "--remote"]));
  const addresses = await wrangler.deploy();
  if (!addresses) throw new RunholdError("upstream_failed", "Wrangler stopped, so the Worker is as it was.");
  return { addresses, token: await provideAdminToken(wrangler, tokenPath, newToken) };
}

/** The service that is there now. A saved login with its admin token knows its domain, if it has one of its own. */
async function currentLogin(
  asked: string | undefined,
  onWorkersDev: string,
  tokenPath: string,
): Promise<{ url: string; token?: string }> {
  const [admin, login] = await Promise.all([
    readJsonFile(tokenPath, AdminFile),
    readJsonFile(loginPath("login"), Login),
  ]);
  const url = asked ?? (login && login.token === admin?.token ? login.url : onWorkersDev);
  return { url, token: admin?.token ?? (await savedToken(url)) };
}

async function savedToken(url: string): Promise<string | undefined> {
  return (await findLogin({ url }))?.token;
}

async function welcome(url: string, addresses: string[], token: string | undefined, flags: DeployFlags): Promise<void> {
  if (!token) {
    const fix = `Log in with \`runhold login ${url}\`, or replace it with \`runhold deploy --new-token\`.`;
    return report(flags, { url, addresses }, `Runhold is deployed at ${url}, and keeps its admin token.\n${fix}`);
  }
  await switchToLogin({ url, token });
  const client = createClient(nodeConnection(url, token));
  const link = await waitFor(
    `Waiting for ${url}`,
    pRetry(() => client.createSignInLink(), PATIENCE),
  ).catch((error) => {
    const fix = "Try `runhold console` in a few minutes. If the token is refused: runhold deploy --new-token";
    throw new RunholdError("unreachable", `It is deployed, but gave no sign-in link. ${messageOf(error)}\n${fix}`);
  });
  const steps = [
    `Runhold is running at ${url}`,
    `Open the console (this link signs you in once):\n  ${link.url}`,
    `Connect a computer:\n  ${commandName()} computers add NAME`,
  ];
  report(flags, { url, addresses, token, signInUrl: link.url }, steps.join("\n\n"));
}

/** Saves the login, unless one for another service is saved. That file may be the only copy of the other token. */
async function switchToLogin(login: Login): Promise<void> {
  const current = await readJsonFile(loginPath("login"), Login);
  if (!current || current.url === login.url) await writeSecretFile(loginPath("login"), login);
  else note(`Commands still go to ${current.url}. To switch: runhold login ${login.url}`, "yellow");
}
