/**
 * Patterns of `*` and `?`. A rule is one, and so is a word that the shell will expand. No library tells whether two
 * patterns can match the same text, and a regular expression takes polynomial time on a pattern with several stars.
 */
const ANY_CHARACTER = -1;
const ANY_TEXT = -2;

/** Code points, among which the two constants above stand for `?` and `*`. */
export type Wildcard = number[];

export const ANYTHING: Wildcard = [ANY_TEXT];
export const ONE_CHARACTER: Wildcard = [ANY_CHARACTER];

export function literally(text: string): Wildcard {
  return Array.from(text, (character) => character.codePointAt(0) ?? 0);
}

/** A backslash makes the next character an ordinary one. */
export function wildcardOf(pattern: string): Wildcard {
  return (pattern.match(/\\.|\*+|./gsu) ?? []).flatMap((piece) => {
    if (piece.startsWith("*")) return ANYTHING;
    return piece === "?" ? ONE_CHARACTER : literally(piece.replace(/^\\(?=.)/s, ""));
  });
}

export function startsWithWildcard([first = 0]: Wildcard): boolean {
  return first < 0;
}

export function splitAt(pattern: Wildcard, separator: string): Wildcard[] {
  const pieces: Wildcard[] = [[]];
  for (const code of pattern) {
    if (code === separator.codePointAt(0)) pieces.push([]);
    else pieces.at(-1)?.push(code);
  }
  return pieces;
}

/** Whether some text matches both. It reads `subject` once, and keeps the positions of `pattern` that it may have reached. */
export function overlaps(pattern: Wildcard, subject: Wildcard): boolean {
  let reached = withStarsSkipped(pattern, [0]);
  for (const code of subject) {
    const [first] = reached;
    if (first === undefined) return false;
    if (code === ANY_TEXT) {
      reached = Array.from({ length: pattern.length + 1 - first }, (_, offset) => first + offset);
      continue;
    }
    const next: number[] = [];
    for (const position of reached) {
      const wanted = pattern[position];
      if (wanted === ANY_TEXT) next.push(position);
      else if (wanted === code || wanted === ANY_CHARACTER || (code === ANY_CHARACTER && wanted !== undefined)) {
        next.push(position + 1);
      }
    }
    reached = withStarsSkipped(pattern, next);
  }
  return reached.at(-1) === pattern.length;
}

/** A star may match nothing, so the position after it is reached with it. Positions stay in order, without repeats. */
function withStarsSkipped(pattern: Wildcard, positions: number[]): number[] {
  const reached: number[] = [];
  for (let position of positions) {
    if (position <= (reached[reached.length - 1] ?? -1)) continue;
    reached.push(position);
    while (pattern[position] === ANY_TEXT) reached.push(++position);
  }
  return reached;
}
