/** What is wrong with a form's fields, in words that read well after a field's label and a colon. */
import { createContext } from "react";
import { plural } from "../../domain/plural.ts";
import { hasCode } from "../data/client.ts";

/** By the name of the field. */
export type Mistakes = ReadonlyMap<string, string>;

export const MistakesContext = createContext<Mistakes>(new Map());

/** Thrown while a form is submitted, to put a message beside one of its fields. */
export class FieldError extends Error {
  constructor(
    readonly field: string,
    message: string,
  ) {
    super(message);
  }
}

type Control = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

export function controlsOf(form: HTMLFormElement): Control[] {
  return [...form.querySelectorAll<Control>(":is(input, textarea, select)[name]")];
}

const KINDS: Record<string, string> = {
  email: "an email address, such as ana@example.com",
  url: "a whole address, such as https://example.com",
  number: "a number",
  date: "a whole date",
  "datetime-local": "a whole date and time",
};

/** The browser finds the mistake. Its own words for it name no field, and vanish after a moment. */
function describe(control: Control): string | undefined {
  const { validity, type, value, required } = control;
  const limit = (name: string): string | null => control.getAttribute(name);
  if (validity.badInput || validity.typeMismatch) return `enter ${KINDS[type]}.`;
  if (validity.valueMissing && (type === "radio" || type === "select-one")) return "choose one.";
  if (required && type !== "radio" && !value.trim()) return "fill this in.";
  if (validity.rangeUnderflow) return `enter ${limit("min")} or more.`;
  if (validity.rangeOverflow) return `enter ${limit("max")} or less.`;
  if (validity.stepMismatch) return "enter a whole number.";
  if (validity.tooLong) return `use ${plural(Number(limit("maxlength")), "character")} at most.`;
  return undefined;
}

export function nativeMistakes(form: HTMLFormElement): Mistakes {
  return new Map(
    controlsOf(form).flatMap((control): [string, string][] => {
      const mistake = control.willValidate && describe(control);
      return mistake ? [[control.name, mistake]] : [];
    }),
  );
}

/** For `catch`: puts the service's refusal of a name that is taken beside the field `name`. */
export function blameName(error: unknown): never {
  throw hasCode(error, "already_exists") ? new FieldError("name", (error as Error).message) : error;
}

/** Undefined if the error is about none of this form's fields. The service begins a message with the field's path. */
export function mistakeIn(error: unknown, form: HTMLFormElement): Mistakes | undefined {
  const refusal = hasCode(error, "invalid_request") ? (error as Error).message : "";
  const [, field, message] =
    error instanceof FieldError ? [error, error.field, error.message] : (/^(\w+)\S*: ([^;]*)/.exec(refusal) ?? []);
  return field && message && controlsOf(form).some(({ name }) => name === field)
    ? new Map([[field, message]])
    : undefined;
}
