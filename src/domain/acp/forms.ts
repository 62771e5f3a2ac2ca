import { type Schema, Validator } from "@cfworker/json-schema";

/** The keywords that a validator may be unable to use, such as a `$ref` that leads nowhere. */
const FRAGILE_KEYWORDS = ["$ref", "$recursiveRef", "$id", "pattern"];

/**
 * What is wrong with an answer to an agent's form. A form that is itself faulty must still be answerable, so the answer
 * is then checked without the keywords that may be at fault, or else left for the agent to check.
 */
export function mistakeIn(content: Record<string, unknown>, form: Record<string, unknown>): string | undefined {
  for (const ignored of [[], FRAGILE_KEYWORDS]) {
    try {
      const mistake = new Validator(without(ignored, form), "2020-12").validate(content).errors.at(-1);
      return mistake && `content${mistake.instanceLocation.slice(1)} does not fit the form: ${mistake.error}`;
    } catch {
      // The next round leaves more out.
    }
  }
  return undefined;
}

function without(keywords: string[], form: Record<string, unknown>): Schema {
  const json = JSON.stringify(form, (key, value) => {
    if (typeof value === "string" && keywords.includes(key)) return undefined;
    // Other languages let any punctuation be escaped, as in `\-`, which a Unicode regular expression refuses.
    if (typeof value === "string" && key === "pattern") return value.replace(/\\([ -~])/g, asCodePoint);
    // ACP writes an absent keyword as null, which JSON Schema does not allow.
    return value ?? undefined;
  });
  return JSON.parse(json);
}

function asCodePoint(escaped: string, character: string): string {
  return /[a-z0-9]/i.test(character) ? escaped : `\\x${character.charCodeAt(0).toString(16)}`;
}
