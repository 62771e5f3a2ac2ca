import { logFailure } from "../../src/service/log.ts";

/**
 * Wraps a task so that it never overlaps itself. All the calls made during one execution share the next execution,
 * and resolve to whether that one succeeded. A failure is logged under `name`.
 */
export function coalesce(name: string, runId: () => string, task: () => Promise<void>): () => Promise<boolean> {
  let running: Promise<unknown> = Promise.resolve();
  let waiting: Promise<boolean> | undefined;
  return () => {
    waiting ??= running.then(async () => {
      waiting = undefined;
      try {
        await task();
        return true;
      } catch (error) {
        logFailure(name, error, { runId: runId() });
        return false;
      }
    });
    running = waiting;
    return waiting;
  };
}
