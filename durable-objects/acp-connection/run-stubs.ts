import type { Platform } from "../../src/service/env.ts";

type RunStub = ReturnType<Platform["run"]>;

/**
 * Reuses one stub for each run while the connection is handling messages, to stay within Cloudflare's limit of 16
 * nested calls between objects. A new stub counts as nested inside the latest call that this object received. Each
 * command to a run makes the run call back with a delivery, so with a new stub for each of several queued commands
 * the depth would grow by two every time. A reused stub keeps the depth of its first call.
 */
export class RunStubs {
  readonly platform: Platform;
  readonly #kept = new Map<string, RunStub>();
  #tasks = 0;

  constructor(platform: Platform) {
    const run: Platform["run"] = (id) => {
      if (this.#tasks === 0) return platform.run(id);
      const stub = this.#kept.get(id) ?? untilFailure(platform.run(id), () => this.#kept.delete(id));
      this.#kept.set(id, stub);
      return stub;
    };
    this.platform = { ...platform, run };
  }

  /** Stubs are dropped when the last task ends, because a stub stops working if its run restarts. */
  async keepDuring(task: () => Promise<void>): Promise<void> {
    this.#tasks++;
    try {
      await task();
    } finally {
      if (--this.#tasks === 0) this.#kept.clear();
    }
  }
}

/** Wraps a stub to report a failed call, after which the stub would fail every call and must be replaced. */
function untilFailure(stub: RunStub, onFailure: () => void): RunStub {
  return new Proxy({} as RunStub, {
    get:
      (_, method: keyof RunStub) =>
      async (...args: unknown[]) => {
        try {
          return await Reflect.apply(stub[method], stub, args);
        } catch (error) {
          onFailure();
          throw error;
        }
      },
  });
}
