import { concatUint8Arrays } from "uint8array-extras";
import { MiB } from "../../src/wire/limits.ts";

/** Production refuses a row past 2 MB, although local workerd takes it. */
export const PART_BYTES = 1.5 * MiB;

/** Stores bytes of any length under a name, in as many rows as they need. */
export class Parts {
  static readonly schema = "CREATE TABLE parts (name TEXT, part INTEGER, body BLOB NOT NULL, PRIMARY KEY (name, part))";

  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  write(name: string, bytes: Uint8Array): void {
    const count = Math.ceil(bytes.length / PART_BYTES);
    for (let part = 0; part < count; part++)
      this.writePart(name, part, bytes.subarray(part * PART_BYTES, (part + 1) * PART_BYTES));
    this.#sql.exec("DELETE FROM parts WHERE name = ? AND part >= ?", name, count);
  }

  writePart(name: string, part: number, body: Uint8Array): void {
    this.#sql.exec(
      "INSERT INTO parts VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET body = excluded.body",
      name,
      part,
      body,
    );
  }

  /** Holds one part at a time. */
  *each(name: string): Iterable<Uint8Array> {
    const rows = this.#sql.exec<{ body: ArrayBuffer }>("SELECT body FROM parts WHERE name = ? ORDER BY part", name);
    for (const { body } of rows) yield new Uint8Array(body);
  }

  read(name: string): Uint8Array | undefined {
    const parts = [...this.each(name)];
    return parts.length > 0 ? concatUint8Arrays(parts) : undefined;
  }
}
