import { newId } from "../../src/service/ids.ts";
import type { PromptBlock } from "../../src/wire/content.ts";
import type { EventOf, StoredPrompt } from "../../src/wire/events.ts";
import { MiB } from "../../src/wire/limits.ts";
import type { Parts } from "./parts.ts";

const PIECE_BYTES = 1 * MiB;

/** The JSON of long prompts, in pieces. */
export class PromptStore {
  constructor(private readonly parts: Parts) {}

  async write(json: ReadableStream<Uint8Array>): Promise<StoredPrompt> {
    const stored = { id: newId("prompt"), bytes: 0 };
    const reader = json.getReader({ mode: "byob" });
    try {
      for (let index = 0; ; index++) {
        const { value } = await reader.readAtLeast(PIECE_BYTES, new Uint8Array(PIECE_BYTES));
        if (!value?.length) return stored;
        this.parts.writePart(stored.id, index, value);
        stored.bytes += value.length;
      }
    } catch (error) {
      this.remove(stored);
      throw error;
    }
  }

  remove({ id }: StoredPrompt): void {
    this.parts.write(id, new Uint8Array());
  }

  *pieces({ id }: StoredPrompt): Iterable<string> {
    const decoder = new TextDecoder();
    for (const part of this.parts.each(id)) yield decoder.decode(part, { stream: true });
  }

  read(stored: StoredPrompt): PromptBlock[] {
    return JSON.parse([...this.pieces(stored)].join(""));
  }

  /** The event's line in the log, as it would be had its prompt been short. The prompt is copied once and not parsed. */
  wholeLine({ data: { prompt: _, storedPrompt, ...data }, ...event }: EventOf<"turn.requested">): Uint8Array {
    const start = new TextEncoder().encode(`${JSON.stringify({ ...event, data }).slice(0, -2)},"prompt":`);
    const end = new TextEncoder().encode("}}\n");
    const line = new Uint8Array(start.length + (storedPrompt?.bytes ?? 0) + end.length);
    let offset = start.length;
    line.set(start);
    for (const part of this.parts.each(storedPrompt?.id ?? "")) {
      line.set(part, offset);
      offset += part.length;
    }
    line.set(end, offset);
    return line;
  }
}
