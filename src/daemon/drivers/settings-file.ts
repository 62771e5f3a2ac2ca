/** Reads an agent's own settings. Runhold never writes them. */
import { readFile, stat } from "node:fs/promises";
import JSON5 from "json5";
import { parse as parseToml } from "smol-toml";
import * as z from "zod";
import type { FolderSetting } from "./driver.ts";

const Table = z.record(z.string(), z.unknown());
export type SettingsTable = z.infer<typeof Table>;

/** A file that is missing is empty. Undefined means that it cannot be read, so that it may say anything. */
export async function readSettings(path: string): Promise<SettingsTable | undefined> {
  const stats = await stat(path).catch(() => undefined);
  if (!stats) return {};
  if (!stats.isFile()) return undefined;
  try {
    const text = (await readFile(path, "utf8")).trim();
    return Table.parse(path.endsWith(".toml") ? parseToml(text) : JSON5.parse(text || "{}"));
  } catch {
    return undefined;
  }
}

/** Those of the keys that a settings file sets. */
export async function settingsAmong(path: string, keys: string[]): Promise<FolderSetting[]> {
  const settings = await readSettings(path);
  if (!settings) return [{ path }];
  const isSet = (value: unknown): boolean => Boolean(value) && JSON.stringify(value).length > 2;
  return keys.filter((key) => isSet(settings[key])).map((key) => ({ path, key, value: settings[key] }));
}

/** The keys of the entries of a table of folders that have a field with this value. */
export function foldersWith(table: unknown, field: string, value: unknown): string[] {
  const entries = Object.entries(z.record(z.string(), Table.catch({})).catch({}).parse(table));
  return entries.flatMap(([folder, entry]) => (entry[field] === value ? [folder] : []));
}
