/** Names for menus and lists, with as much added as it takes to tell two of one name apart. */
import { isNamed } from "../../domain/names.ts";
import type { Computer, Folder } from "../../wire/computers.ts";

/** Somebody else's computer always says whose it is. */
export function computerLabel(computer: Computer, all: Computer[], user: string): string {
  const { id, name, owner } = computer;
  const hasTwin = all.some((other) => other.id !== id && other.owner === owner && isNamed(other, name));
  const marks = [owner !== user && `${owner}'s`, hasTwin && shortId(computer)].filter(Boolean);
  return marks.length > 0 ? `${name} (${marks.join(", ")})` : name;
}

/** As the CLI shows and takes it. */
function shortId({ id }: Computer): string {
  return id.replace(/^[a-z]+_/, "").slice(0, 8);
}

export function folderLabel({ id, name, path }: Folder, all: Folder[]): string {
  return all.some((other) => other.id !== id && isNamed(other, name)) ? `${name} (${path})` : name;
}
