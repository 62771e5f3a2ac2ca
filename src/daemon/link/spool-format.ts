/**
 * A spool's files have a line for each record: `#CHECKSUM POSITION REPORTS`. The checksum is the CRC-32 of the rest of
 * the line. Since a line names its position, damage to one leaves all the others usable. The first release wrote
 * only the reports, and a line's position was its number in the file.
 */
import { crc32 } from "node:zlib";
import { parseJson } from "../../wire/json.ts";

const NEWLINE = 0x0a;
/** `#`, eight hexadecimal digits and a space. */
const CHECKSUM_LENGTH = 10;

const checksumOf = (bytes: Uint8Array): string => `#${crc32(bytes).toString(16).padStart(8, "0")} `;

export function encodeLine(position: number, record: string): Buffer {
  const line = Buffer.from(`${" ".repeat(CHECKSUM_LENGTH)}${position} ${record}\n`);
  line.write(checksumOf(line.subarray(CHECKSUM_LENGTH, -1)));
  return line;
}

/** Undefined for a damaged line. `number` is the position that the line has if it names none. */
export function decodeLine(line: Buffer, number: number): { position: number; record: string } | undefined {
  if (line.at(-1) !== NEWLINE) return undefined;
  if (line.toString("latin1", 0, 1) === "{") {
    const record = line.toString("utf8", 0, line.length - 1);
    return parseJson(`[${record}]`, Number.POSITIVE_INFINITY).ok ? { position: number, record } : undefined;
  }
  const body = line.subarray(CHECKSUM_LENGTH, -1);
  if (line.toString("latin1", 0, CHECKSUM_LENGTH) !== checksumOf(body)) return undefined;
  const space = body.indexOf(" ");
  return space > 0
    ? { position: Number(body.toString("latin1", 0, space)), record: body.toString("utf8", space + 1) }
    : undefined;
}

/** Where each line of a file lies. The last may have no line break. */
export function* linesOf(file: Buffer): Iterable<{ offset: number; length: number }> {
  for (let offset = 0; offset < file.length; ) {
    const length = (file.indexOf(NEWLINE, offset) + 1 || file.length) - offset;
    yield { offset, length };
    offset += length;
  }
}
