import { needsComputer } from "../../src/domain/run/state.ts";
import { owedOrder } from "../../src/domain/run/workspace.ts";
import { type Job, NEVER, NOW } from "../shared/jobs.ts";
import type { RunContext } from "./context.ts";

/** The storage key of what the computer's object was last told. */
const LAST_REQUEST = "summons";

/** Tells the computer's object whether this run needs a link from the daemon, and which order it is owed. */
export class LinkRequest implements Job {
  readonly name = "requesting a link";

  constructor(private readonly context: RunContext) {}

  get #request(): string {
    const run = this.context.state();
    const owed = owedOrder(run);
    return `${needsComputer(run) ? "attach" : "release"}${owed ? ` ${owed.id}` : ""}`;
  }

  dueAt(): number {
    return this.context.ctx.storage.kv.get(LAST_REQUEST) === this.#request ? NEVER : NOW;
  }

  async run(): Promise<void> {
    const { ctx, platform, state, erasing } = this.context;
    const [run, request] = [state(), this.#request];
    const { id, targetId } = run.origin;
    if (this.dueAt() === NOW) {
      // If this object crashes during the call, the call may or may not have arrived. With no record, it is made again.
      this.forget();
      const [computer, owed] = [platform.computer(targetId), owedOrder(run)];
      await (needsComputer(run) ? computer.requestLink(id) : computer.releaseLink(id));
      if (owed) await computer.order(owed.id, owed.order);
      ctx.storage.kv.put(LAST_REQUEST, request);
    }
    if (erasing) await platform.computer(targetId).noteErased(id, run.workspace ?? undefined);
  }

  /** Has the next run tell the computer's object again, in case that has lost what it was told. */
  forget(): void {
    this.context.ctx.storage.kv.delete(LAST_REQUEST);
  }
}
