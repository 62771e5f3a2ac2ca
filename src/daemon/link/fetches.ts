import type * as z from "zod";
import type { RunUp } from "../../wire/link.ts";

type Wanted = Extract<RunUp, { type: "fetch" }>;

export type FetchFromRun = <T>(what: Wanted["what"], schema: z.ZodType<T>) => Promise<T>;

/** What the daemon reads from a run's object. A request waits for a socket, and is sent again on each until it is answered. */
export class Fetches {
  readonly #open = new Map<string, { frame: Wanted; resolve(result: unknown): void }>();
  #send?: (frame: RunUp) => void;
  #count = 0;

  readonly fetch: FetchFromRun = async (what, schema) => {
    const frame: Wanted = { type: "fetch", id: `fetch ${++this.#count}`, what };
    const result = await new Promise((resolve) => {
      this.#open.set(frame.id, { frame, resolve });
      this.#send?.(frame);
    });
    return schema.parse(result);
  };

  settle({ id, result }: { id: string; result?: unknown }): void {
    this.#open.get(id)?.resolve(result);
    this.#open.delete(id);
  }

  connect(send: (frame: RunUp) => void): void {
    this.#send = send;
    for (const { frame } of this.#open.values()) send(frame);
  }

  disconnect(): void {
    this.#send = undefined;
  }
}
