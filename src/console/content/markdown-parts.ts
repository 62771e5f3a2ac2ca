/** A part ends at the first break between blocks after this many characters. */
const PART_LENGTH = 10_000;
/** A single block that is longer than this is cut. */
const LONGEST_PART = 40_000;

const FENCE = /^ {0,3}(`{3,}|~{3,})/;
/** Lines with their line breaks. A very long one comes in pieces, which end at a space where it has one. */
const LINES = /[^\n]{0,5000}(?:\n|$)|[^\n]{1,5000} |[^\n]{1,5000}/gu;

/**
 * Divides a long text into parts that can each be rendered alone, so that text which streams in costs no more than its
 * last part. Text that is added never changes the parts before that one.
 */
export function markdownParts(text: string): string[] {
  if (text.length <= PART_LENGTH) return [text];
  const parts: string[] = [];
  let part = "";
  let fence: { opening: string; mark: string } | undefined;
  for (const line of text.match(LINES) ?? []) {
    const startsBlock = !fence && part.length >= PART_LENGTH && /^\S/.test(line) && part.endsWith("\n\n");
    if (startsBlock || part.length >= LONGEST_PART) {
      parts.push(part);
      part = fence?.opening ?? "";
    }
    part += line;
    const mark = FENCE.exec(line)?.[1];
    if (mark && !fence) fence = { opening: line, mark };
    else if (fence && mark?.startsWith(fence.mark) && line.trim() === mark) fence = undefined;
  }
  return [...parts, part];
}
