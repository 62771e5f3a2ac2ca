/** The computer that `up` connects. Its files are with the service's data, apart from those of `connect`. */
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { createClient } from "../../client/api.ts";
import { runholdHome } from "../../client/home.ts";
import { nodeConnection } from "../../client/node.ts";
import { readJsonFile } from "../../client/read-json-file.ts";
import { ComputerSettings, loadSettings, targetIdFileIn } from "../../daemon/settings.ts";
import { Login, loginPath } from "../login.ts";

export interface LocalComputer {
  home: string;
  settings: ComputerSettings;
}

/** What the last `up` left: its login, the folder of its data, and the computer's settings with its flags applied. */
const LastUp = Login.extend({ data: z.string().optional(), settings: ComputerSettings.optional().catch(undefined) });

export async function localComputer(data: string): Promise<LocalComputer> {
  const home = join(data, "computer");
  return { home, settings: { ...(await loadSettings(home)), shell: true } };
}

export async function lastLocalComputer(): Promise<LocalComputer | undefined> {
  const last = await readJsonFile(loginPath("local"), LastUp);
  if (!last?.data) return undefined;
  const { home, settings } = await localComputer(last.data);
  return settings.token
    ? { home, settings: { ...settings, ...last.settings, url: last.url, token: settings.token } }
    : undefined;
}

/** The id under which this computer is paired with a service, by `connect` or by `up`. */
export async function thisComputerOn(url: string): Promise<string | undefined> {
  const own = { home: runholdHome(), settings: await loadSettings(runholdHome()) };
  const here = [own, await lastLocalComputer()].find((computer) => computer?.settings.url === url);
  if (!here?.settings.token) return undefined;
  const known = await readFile(targetIdFileIn(here.home), "utf8").catch(() => "");
  const ask = async (): Promise<string> =>
    (await createClient(nodeConnection(url, here.settings.token)).checkLink()).targetId;
  return known || ask().catch(() => undefined);
}
