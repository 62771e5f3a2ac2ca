import { randomUUID } from "node:crypto";
import { mkdir, rename, writeFile } from "node:fs/promises";
import { dirname } from "node:path";

/** Writes JSON that only its owner can read, whole or not at all. */
export function writeSecretFile(path: string, value: object): Promise<void> {
  return writeSecretText(path, `${JSON.stringify(value, null, 2)}\n`);
}

export async function writeSecretText(path: string, text: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  const draft = `${path}.${randomUUID()}`;
  await writeFile(draft, text, { mode: 0o600, flush: true });
  await rename(draft, path);
}
