/** Keeps what an agent wrote where Markdown would take it for markup: in a formula, a path or a name. */
import type { Nodes, Parent, Root } from "mdast";
import type { Extension } from "mdast-util-from-markdown";
// It declares the field of a processor's data that is used below.
import type {} from "remark-parse";
import type { Processor } from "unified";

/** Before any other character, as in `\(x^2\)` or `C:\Users\.ssh`, a backslash is meant to be seen. */
const MARKUP = /[*_`|~#<>]/;

const visibleBackslashes: Extension = {
  exit: {
    characterEscapeValue(token) {
      const text = this.stack.at(-1);
      if (text?.type === "text" && !MARKUP.test(this.sliceSerialize(token))) text.value += "\\";
      this.config.exit.data?.call(this, token);
    },
  },
};

/** The text of an emphasis that is really a product, as in `2*3*4`, or a name such as `__init__`. */
function mistakenEmphasis({ type, position }: Nodes, source: string): string | undefined {
  if (type !== "emphasis" && type !== "strong") return undefined;
  const [start = 0, end = 0] = [position?.start.offset, position?.end.offset];
  const written = source.slice(start, end);
  const isInsideWord = /^[a-z\d]{2}$/i.test(source.charAt(start - 1) + source.charAt(end));
  return isInsideWord || /^__[a-z_]+__$/.test(written) ? written : undefined;
}

function restoreEmphasis(parent: Parent, source: string): void {
  parent.children.forEach((child, index) => {
    const value = mistakenEmphasis(child, source);
    if (value) parent.children[index] = { type: "text", value };
    else if ("children" in child) restoreEmphasis(child, source);
  });
}

/** A remark plugin. */
export function asWritten(this: Processor): (tree: Root, file: { value: unknown }) => void {
  const data = this.data();
  data.fromMarkdownExtensions = [...(data.fromMarkdownExtensions ?? []), visibleBackslashes];
  return (tree, { value }) => restoreEmphasis(tree, String(value));
}
