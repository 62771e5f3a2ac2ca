/** An agent's form as the browser's fields hold it. */
import { demandOf, type FormField, mistakeOf } from "../../domain/forms.ts";

type ValuesOf = (name: string) => string[];

/** The default as a text field holds it. One for a date and time takes local time, without a zone. */
export function defaultTextOf({ format, default: value }: FormField): string {
  const time = format === "date-time" ? new Date(String(value)) : undefined;
  if (!time?.getTime()) return [value ?? ""].flat().join("\n");
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

export function describeLimits(field: FormField): string {
  const demand = demandOf(field)?.replace(/^./, (first) => first.toUpperCase());
  return [field.type === "array" && !field.choices && "One to a line.", demand].filter(Boolean).join(" ");
}

/** Those that the browser's own checks of a field do not find. */
export function mistakesIn(fields: FormField[], valuesOf: ValuesOf): Map<string, string> {
  return new Map(
    fields.flatMap((field): [string, string][] => {
      const mistake = mistakeOf(field, readField(field, valuesOf(field.name)));
      return mistake ? [[field.name, mistake]] : [];
    }),
  );
}

/** A field that was left empty is left out. */
export function contentOf(fields: FormField[], valuesOf: ValuesOf): Record<string, unknown> {
  const entries = fields.map((field) => [field.name, readField(field, valuesOf(field.name))]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

function readField({ type, format, required, choices }: FormField, given: string[]): unknown {
  const chosen = choices?.map(({ value }) => value).filter((value) => given.includes(String(value)));
  const [typed] = given;
  if (type === "array") {
    const items = chosen ?? typed?.match(/\S(.*\S)?/g) ?? [];
    return items.length > 0 || required ? items : undefined;
  }
  if (chosen) return chosen[0];
  if (type === "boolean") return typed !== undefined;
  if (!typed) return undefined;
  if (type === "number" || type === "integer") return Number(typed);
  return format === "date-time" ? new Date(typed).toISOString() : typed;
}
