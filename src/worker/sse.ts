import type { Context } from "hono";
import { streamSSE } from "hono/streaming";
import type { RunEvent } from "../wire/events.ts";
import { heartbeat, KiB } from "../wire/limits.ts";

const ACKNOWLEDGE_EVERY = 256 * KiB;

/**
 * Serves a run's socket as server-sent events. The Worker holds the response open, so that the object can hibernate,
 * and acknowledges only what the client has taken, so the run stops sending to a client that stops reading.
 */
export function eventStream(c: Context, socket: WebSocket): Response {
  return streamSSE(c, async (stream) => {
    const { promise: ended, resolve: end } = Promise.withResolvers<unknown>();
    let written: Promise<unknown> = stream.write(": following\n\n");
    let unacknowledged = 0;

    async function relay(frame: string): Promise<void> {
      if (frame === heartbeat.pong) return void (await stream.write(":\n\n"));
      const { items }: { items: RunEvent[] } = JSON.parse(frame);
      await stream.write(items.map((event) => `id: ${event.seq}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
      unacknowledged += frame.length;
      if (unacknowledged < ACKNOWLEDGE_EVERY || socket.readyState !== WebSocket.OPEN) return;
      unacknowledged = 0;
      socket.send(JSON.stringify({ after: items.at(-1)?.seq }));
    }

    socket.addEventListener("message", ({ data }) => {
      written = written.then(() => relay(String(data)));
    });
    socket.addEventListener("close", () => end(written));
    socket.addEventListener("error", () => end(written));
    stream.onAbort(() => end(undefined));
    socket.accept();
    const pings = setInterval(
      () => socket.readyState === WebSocket.OPEN && socket.send(heartbeat.ping),
      heartbeat.everyMs,
    );
    await ended;
    clearInterval(pings);
    socket.close();
  });
}
