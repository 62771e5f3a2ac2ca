// Many runs at once, and many viewers of one.
import limit from "p-limit";
import { followEvents } from "../src/client/events.ts";
import { now, Tally } from "./client.ts";
import { type Runhold, runhold } from "./paths.ts";
import { percentile, report } from "./report.ts";

/** 30 s for each run. They begin within 5 s, so all stream at once for 25 s. */
const CHUNKS = 600;
const STAGGER_MS = 25;
const LEAD_MS = 15_000;

/** Resolves once the viewer is attached. `ended` gives each chunk's delay. */
function watch({ api }: Runhold, id: string) {
  return new Promise<{ ended: Promise<number[]> }>((attached) => {
    async function follow() {
      const tally = new Tally();
      for await (const events of followEvents(api.connection, id, { onConnection: () => attached({ ended }) })) {
        for (const { type, data } of events as any[]) {
          if (type === "message.delta") tally.addText(data.content.text);
          if (type === "turn.ended") return tally.check(CHUNKS).delays;
        }
      }
      throw new Error("The run closed");
    }
    const ended = follow();
  });
}

async function beginTurns({ api }: Runhold, ids: string[]) {
  const start = now() + LEAD_MS;
  await limit(4).map(ids, (id, n) => api.createTurn({ id, prompt: `paced ${CHUNKS} 50 ${start + STAGGER_MS * n}` }));
  if (now() > start + STAGGER_MS * ids.length) {
    throw new Error("The turns took too long to begin. Is the machine busy?");
  }
}

async function delays(runs: number, viewersOfEach: number) {
  const ours = await runhold();
  try {
    const ids = await limit(4).map(Array.from({ length: runs }), ours.startRun);
    const viewers = await Promise.all(
      ids.flatMap((id) => Array.from({ length: viewersOfEach }, () => watch(ours, id))),
    );
    // Awaited together, so that the first failure is the one reported.
    const [, ...seen] = await Promise.all([beginTurns(ours, ids), ...viewers.map(({ ended }) => ended)]);
    return seen.flat();
  } finally {
    await ours.stop();
  }
}

export async function crowd() {
  const alone = percentile(await delays(1, 1), 0.99);
  report("One watched run at 20 chunks a second: delay, p99", alone, "ms");
  for (const [title, runs, viewers] of [
    ["200 watched runs at 20 chunks a second", 200, 1],
    ["50 viewers of one run", 1, 50],
  ] as const) {
    const all = await delays(runs, viewers);
    report(`${title}: delay, p50`, percentile(all, 0.5), "ms");
    report(`${title}: delay, p99`, percentile(all, 0.99), "ms");
    report("  against one run with one viewer", percentile(all, 0.99) / alone, "×", { atMost: 3 });
  }
}
