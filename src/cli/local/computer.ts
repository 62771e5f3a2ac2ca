/** The computer that `up` connects. Its files are with the service's data, apart from those of `connect`. */
import { join } from "node:path";
import * as z from "zod";
import { readJsonFile } from "../../client/read-json-file.ts";
import { type ComputerSettings, loadSettings } from "../../daemon/settings.ts";
import { Login, loginPath } from "../login.ts";

export interface LocalComputer {
  home: string;
  settings: ComputerSettings;
}

/** What the last `up` left: its login, and the folder of its data. */
const LastUp = Login.extend({ data: z.string().optional() });

export async function localComputer(data: string): Promise<LocalComputer> {
  const home = join(data, "computer");
  return { home, settings: { ...(await loadSettings(home)), shell: true } };
}

export async function lastLocalComputer(): Promise<LocalComputer | undefined> {
  const last = await readJsonFile(loginPath("local"), LastUp);
  if (!last?.data) return undefined;
  const { home, settings } = await localComputer(last.data);
  return settings.token ? { home, settings: { ...settings, url: last.url } } : undefined;
}
