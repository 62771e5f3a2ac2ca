const NEWLINE = 0x0a;

/**
 * Splits bytes into lines, in groups as they were read. A line is decoded only once it is whole, so no read can
 * divide a character. A line longer than `maxBytes` is never held: `onSkipped` is called where it ended.
 */
export async function* readLines(
  source: AsyncIterable<Buffer>,
  maxBytes: number,
  onSkipped: () => void,
  encoding: BufferEncoding = "utf8",
): AsyncGenerator<string[]> {
  let pieces: Buffer[] = [];
  let length = 0;

  function add(piece: Buffer): void {
    length += piece.length;
    if (length > maxBytes) pieces = [];
    else if (piece.length > 0) pieces.push(piece);
  }

  function take(): string | undefined {
    const whole = pieces.length === 1 ? pieces[0] : Buffer.concat(pieces);
    const line = length > maxBytes ? undefined : whole?.toString(encoding);
    pieces = [];
    length = 0;
    return line;
  }

  for await (const chunk of source) {
    let lines: string[] = [];
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      if (length === 0 && chunk.length <= maxBytes) {
        // No line that lies wholly in this read can be too long, so all are decoded in one call.
        const last = chunk.lastIndexOf(NEWLINE);
        lines = lines.concat(chunk.toString(encoding, start, last).split("\n"));
        start = last + 1;
        break;
      }
      add(chunk.subarray(start, end));
      start = end + 1;
      const line = take();
      if (line !== undefined) {
        lines.push(line);
        continue;
      }
      if (lines.length > 0) yield lines;
      lines = [];
      onSkipped();
    }
    add(chunk.subarray(start));
    if (lines.length > 0) yield lines;
  }
  if (length === 0) return;
  const last = take();
  if (last === undefined) onSkipped();
  else yield [last];
}
