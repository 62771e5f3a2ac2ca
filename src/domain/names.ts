import { closest, distance } from "fastest-levenshtein";
import { RunholdError } from "../wire/errors.ts";

export interface Named {
  id: string;
  name: string | null;
}

/** The same for two names that differ only in letter case, spaces at their ends, or how an accent is encoded. */
export function plain(text: string): string {
  return text.trim().normalize().toLowerCase();
}

/** A sentence that offers the nearest name to a mistyped one, or nothing if none is near. */
export function suggestion(typed: string, names: string[]): string {
  const nearest = names.length > 0 ? closest(plain(typed), names) : undefined;
  return nearest && distance(plain(typed), plain(nearest)) <= Math.max(2, typed.length / 3)
    ? ` Did you mean "${nearest}"?`
    : "";
}

export function agentNotFound(typed: string, agents: { name: string }[]): RunholdError {
  const names = agents.map(({ name }) => name).sort();
  const choice = names.length > 0 ? `Choose from: ${names.join(", ")}` : "Agents come from a connected computer.";
  return new RunholdError("not_found", `There is no agent "${typed}".${suggestion(typed, names) || ` ${choice}`}`);
}

export function isNamed({ name }: Named, typed: string): boolean {
  return name !== null && plain(name) === plain(typed);
}

/** For the kinds that no command of their own name lists. */
const HOW_TO_FIND: Record<string, string> = {
  turn: "Give its number, counted from 1, or last.",
  conversation: "List them with: runhold import",
};

/** Finds what a person means by an id, a name in any letter case, or the start of an id. */
export function pickByName<Item extends Named>(kind: string, items: Item[], typed: string): Item {
  const wanted = plain(typed);
  const ways: ((item: Item) => boolean)[] = [
    ({ id }) => id === wanted,
    (item) => isNamed(item, typed),
    ({ id }) => wanted !== "" && (id.startsWith(wanted) || id.replace(/^[a-z]+_/, "").startsWith(wanted)),
  ];
  const [found, ...others] = ways.map((way) => items.filter(way)).find((matches) => matches.length > 0) ?? [];
  if (!found) {
    const hint =
      suggestion(
        typed,
        items.flatMap(({ name }) => name ?? []),
      ) || ` ${HOW_TO_FIND[kind] ?? `List yours with: runhold ${kind}s`}`;
    throw new RunholdError("not_found", `There is no ${kind} "${typed}".${hint}`);
  }
  if (others.length === 0) return found;
  const ids = [found, ...others].slice(0, 5).map(({ id }) => id);
  throw new RunholdError("invalid_request", `"${typed}" could be more than one ${kind}. Use an id: ${ids.join(", ")}.`);
}
