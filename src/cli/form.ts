/** An agent's form as a person types it. */
import * as z from "zod";
import { type FormField, mistakeOf } from "../domain/forms.ts";
import { suggestion } from "../domain/names.ts";
import { accept, type Result, RunholdError, refuse, unwrap } from "../wire/errors.ts";

const READERS = new Map<string | undefined, { read: z.ZodType; takes: string }>([
  ["boolean", { read: z.string().trim().pipe(z.stringbool()), takes: "yes | no" }],
  ["number", { read: z.string().trim().min(1).pipe(z.coerce.number()), takes: "a number" }],
  ["integer", { read: z.string().trim().min(1).transform(Number).pipe(z.int()), takes: "a whole number" }],
]);

export function describeField({ type, choices }: FormField): string {
  return choices?.map(({ value }) => value).join(" | ") ?? READERS.get(type)?.takes ?? "text";
}

/** Undefined if the text stands for no value of the field's type. */
function readValue({ type, choices }: FormField, typed: string): unknown {
  if (!choices) return (READERS.get(type)?.read ?? z.string()).safeParse(typed).data;
  const isTyped = (word: unknown): boolean => String(word).toLowerCase() === typed.trim().toLowerCase();
  return (choices.find(({ value }) => isTyped(value)) ?? choices.find(({ label }) => isTyped(label)))?.value;
}

/** A list takes every text as an item, and any other field takes the last. */
export function readField(field: FormField, typed: string[]): Result<unknown> {
  const values = typed.map((text) => readValue(field, text));
  if (values.includes(undefined)) return refuse("invalid_answer", `${field.name} takes ${describeField(field)}.`);
  const value = field.type === "array" ? values : values.at(-1);
  const mistake = mistakeOf(field, value);
  return mistake ? refuse("invalid_answer", `${field.name}: ${mistake}`) : accept(value);
}

/** Reads the values of `--answer FIELD=VALUE`. As in the console, a field that is left alone has its default. */
export function fillForm(fields: FormField[], answers: [string, string][]): Record<string, unknown> {
  const names = fields.map(({ name }) => name);
  const [unknown] = answers.find(([name]) => !names.includes(name)) ?? [];
  if (unknown !== undefined) {
    const hint = suggestion(unknown, names) || ` It has: ${names.join(", ")}`;
    throw new RunholdError("invalid_answer", `The question has no field "${unknown}".${hint}`);
  }
  const entries = fields.map((field) => {
    const typed = answers.flatMap(([name, text]) => (name === field.name ? [text] : []));
    return [field.name, typed.length > 0 ? unwrap(readField(field, typed)) : (field.default ?? undefined)];
  });
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}
