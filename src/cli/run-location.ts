/** Where a command's run or folder is: on which computer, and in which directory. */
import { resolve } from "node:path";
import { type Client, listAll } from "../client/api.ts";
import type { Computer } from "../wire/computers.ts";
import { RunholdError } from "../wire/errors.ts";
import type { RunLocation } from "../wire/runs.ts";
import { findComputer, findFolder } from "./lookup.ts";
import { note } from "./terminal/output.ts";

export interface LocationFlags {
  cwd?: string;
  folder?: string;
  target?: string;
}

/** `~` is left for the computer, whose home may not be this one. */
export function remotePath(typed: string): string {
  return /^(\/|~$|~\/)/.test(typed.trim()) ? typed.trim() : resolve(typed.trim());
}

export async function chooseComputer(client: Client, typed: string | undefined): Promise<Computer> {
  if (typed !== undefined) return findComputer(client, typed);
  const [{ user }, computers] = await Promise.all([client.me(), listAll(client.listTargets)]);
  const primary = computers.find(({ owner, primary, yourPrimary }) => yourPrimary || (primary && owner === user));
  if (primary) return primary;
  const names = computers.map(({ name }) => name).join(", ");
  const fix = names
    ? `Name one of ${names} with --computer, or choose it for good with: runhold computers primary NAME`
    : "Add one with: runhold computers add NAME";
  throw new RunholdError("no_computer", `You have no primary computer. ${fix}`);
}

export async function chooseLocation(client: Client, { cwd, folder, target }: LocationFlags): Promise<RunLocation> {
  if (folder !== undefined) {
    const { id, targetId } = await findFolder(client, folder);
    warnIfOffline(await client.getTarget({ id: targetId }));
    return { folderId: id };
  }
  const computer = await chooseComputer(client, target);
  warnIfOffline(computer);
  const workdir = cwd === undefined ? await currentDirectoryOn(client, computer) : remotePath(cwd);
  return { targetId: target === undefined ? undefined : computer.id, workdir };
}

export function isAtTerminal(): boolean {
  return process.stdout.isTTY && process.stderr.isTTY;
}

/** A person at a terminal on a paired computer means that computer. Undefined leaves the choice to the usual defaults. */
export async function chooseHere(
  client: Client,
  { cwd, folder, target }: LocationFlags,
): Promise<RunLocation | undefined> {
  if (!isAtTerminal() || folder !== undefined || target !== undefined) return undefined;
  const { thisComputerOn } = await import("./local/computer.ts");
  const [id, computers] = await Promise.all([thisComputerOn(client.connection.url), listAll(client.listTargets)]);
  const here = computers.find((computer) => computer.id === id);
  if (!here) return undefined;
  const workdir = remotePath(cwd ?? ".");
  if (!here.online || cwd !== undefined || (await admits(client, here, workdir))) {
    warnIfOffline(here);
    return { targetId: here.id, workdir };
  }
  const problem = `${workdir} is not under a root of this computer.`;
  const { askWhere } = await import("./terminal/keyboard.ts");
  const others = computers.filter(({ online }) => online);
  return {
    targetId: await askWhere(
      problem,
      others.map(({ id, name }) => ({ value: id, label: `In the first root of ${name}` })),
    ),
  };
}

async function admits(client: Client, { id }: Computer, path: string): Promise<boolean> {
  try {
    await client.listDirectories({ id, path });
    return true;
  } catch (error) {
    if (error instanceof RunholdError && error.code === "invalid_workdir") return false;
    throw error;
  }
}

export function warnIfOffline({ name, online }: Computer): void {
  if (!online) note(`"${name}" is offline, so the turn waits. Start it there with: runhold connect`, "yellow");
}

/** Undefined leaves the run in the computer's first root. */
async function currentDirectoryOn(client: Client, computer: Computer): Promise<string | undefined> {
  const { name, online } = computer;
  const path = process.cwd();
  if (online && (await admits(client, computer, path))) return path;
  const cause = online ? `is not under a root of "${name}"` : "cannot be checked there";
  note(`${path} ${cause}, so the run starts in its first root. Choose another with --cwd.`, "yellow");
  return undefined;
}
