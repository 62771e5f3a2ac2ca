import { isDeepStrictEqual } from "node:util";
// Its main file is UMD, which cannot be bundled.
import { applyEdits, modify, type ParseError, parse } from "jsonc-parser/lib/esm/main.js";

const formattingOptions = { insertSpaces: true, tabSize: 2 };

/**
 * Replaces each field that `after` changes, in the text that `before` was read from. The other fields and the comments
 * around them stay. Undefined if the text has more of JSON5 than comments and trailing commas.
 */
export function editJson(text: string, before: object, after: object): string | undefined {
  const errors: ParseError[] = [];
  parse(text, errors, { allowTrailingComma: true });
  if (errors.length > 0) return undefined;
  const old = new Map(Object.entries(before));
  return Object.entries(after)
    .filter(([key, value]) => !isDeepStrictEqual(old.get(key), value))
    .reduce((edited, [key, value]) => applyEdits(edited, modify(edited, [key], value, { formattingOptions })), text);
}
