import * as z from "zod";
import type { RunholdError } from "../wire/errors.ts";
import { EventBody, type RunEvent } from "../wire/events.ts";
import { parseFrame } from "../wire/json.ts";
import { KiB } from "../wire/limits.ts";
import { type Connection, keepSocket } from "./socket.ts";

export interface FollowOptions {
  /** The `seq` of the last event that the caller has. */
  after?: number;
  signal?: AbortSignal;
  /** Told when the socket opens, and when it is lost and about to be dialled again. */
  onConnection?(connected: boolean): void;
}

/** An event whose type this client does not know is given whole inside an `agent.update` event. */
const LenientEvent = z.looseObject({ seq: z.int(), at: z.string() }).transform((event): RunEvent => {
  // Compiling a parser for each type of event takes longer than parsing all of a usual turn without one.
  const body = EventBody.safeParse(event, { jitless: true }).data ?? { type: "agent.update", data: { update: event } };
  return { seq: event.seq, at: event.at, ...body };
});

const Frame = z.object({ items: z.array(LenientEvent) });

/** Each acknowledgement wakes the run's object, so they are sent only often enough to keep it sending. */
const ACKNOWLEDGE_EVERY = 256 * KiB;

/**
 * Replays a run's log and then follows it, through any drop, giving each event once and in order.
 * It ends when the run is closed or `signal` aborts, and throws if access is lost.
 */
export async function* followEvents(
  connection: Connection,
  runId: string,
  options: FollowOptions = {},
): AsyncGenerator<RunEvent[]> {
  const { signal, onConnection } = options;
  const arrived: { events: RunEvent[]; length: number }[] = [];
  let received = options.after ?? 0;
  let unacknowledged = 0;
  let refusal: RunholdError | undefined;
  let wake = (): void => {};

  const socket = keepSocket(connection, () => `/v1/runs/${encodeURIComponent(runId)}/events?after=${received}`, {
    onOpen: () => onConnection?.(true),
    onDrop: () => onConnection?.(false),
    onFrame(text) {
      const frame = parseFrame(Frame, text);
      if (!frame.ok) return;
      received = frame.value.items.at(-1)?.seq ?? received;
      arrived.push({ events: frame.value.items, length: text.length });
      wake();
    },
    onRefused(error) {
      refusal = error;
      wake();
    },
  });
  const onAbort = (): void => wake();
  signal?.addEventListener("abort", onAbort);

  try {
    while (!signal?.aborted) {
      const next = arrived.shift();
      if (next) {
        yield next.events;
        unacknowledged += next.length;
        if (unacknowledged < ACKNOWLEDGE_EVERY) continue;
        socket.send(JSON.stringify({ after: next.events.at(-1)?.seq }));
        unacknowledged = 0;
      } else if (refusal?.code === "run_closed") return;
      else if (refusal) throw refusal;
      else await new Promise<void>((resolve) => (wake = resolve));
    }
  } finally {
    signal?.removeEventListener("abort", onAbort);
    socket.close();
  }
}
