import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import * as z from "zod";
import { parseFrame } from "../../../wire/json.ts";
import { StoredMessage } from "./stored-sessions.ts";

const Entry = StoredMessage.extend({ isSidechain: z.boolean().optional(), toolUseResult: z.unknown().optional() });

/** Reads what Claude Code adds to a session's file from now on, each message once. */
export class Transcript {
  readonly #since = new Date().toISOString();
  readonly #offsets = new Map<string, number>();
  readonly #seen = new Set<string | undefined>();

  async readNew(path: string): Promise<StoredMessage[]> {
    const start = this.#offsets.get(path) ?? 0;
    // The file does not exist until the first message is saved.
    const bytes = await buffer(createReadStream(path, { start })).catch(() => Buffer.alloc(0));
    const whole = bytes.subarray(0, bytes.lastIndexOf("\n") + 1);
    this.#offsets.set(path, start + whole.length);
    return whole
      .toString()
      .split("\n")
      .flatMap((line) => {
        const parsed = parseFrame(Entry, line);
        if (!parsed.ok) return [];
        const { type, uuid, timestamp = "", isSidechain, toolUseResult } = parsed.value;
        // A resumed or forked session's file begins with messages that the run has already.
        const isNew = timestamp >= this.#since && !this.#seen.has(uuid);
        if (!isNew || isSidechain || (type !== "user" && type !== "assistant")) return [];
        this.#seen.add(uuid);
        return [{ ...parsed.value, tool_use_result: toolUseResult }];
      });
  }
}
