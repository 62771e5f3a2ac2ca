import { needsComputer } from "../../src/domain/run/state.ts";
import { owedOrder } from "../../src/domain/run/workspace.ts";
import { coalesce } from "./coalesce.ts";
import type { RunContext } from "./context.ts";

/** The storage key of what the computer's object was last told. */
const LAST_REQUEST = "summons";

/** Has the next sync tell the computer's object again, in case that has lost what it was told. */
export function forgetLinkRequest({ ctx }: RunContext): void {
  ctx.storage.kv.delete(LAST_REQUEST);
}

/**
 * Makes the function that tells the computer's object whether this run needs a link from the daemon, and which order
 * it is owed, if that has changed since it was last told. The function resolves to whether it succeeded.
 */
export function linkRequestSync({ ctx, platform, state }: RunContext): () => Promise<boolean> {
  const { kv } = ctx.storage;
  return coalesce(
    "requesting a link",
    () => state().origin.id,
    async () => {
      const run = state();
      const [needsLink, owed] = [needsComputer(run), owedOrder(run)];
      const request = `${needsLink ? "attach" : "release"}${owed ? ` ${owed.id}` : ""}`;
      if (kv.get(LAST_REQUEST) === request) return;
      // If this object crashes during the call, the call may or may not have arrived. With no record, it is made again.
      kv.delete(LAST_REQUEST);
      const { id, targetId } = run.origin;
      const computer = platform.computer(targetId);
      await (needsLink ? computer.requestLink(id) : computer.releaseLink(id));
      if (owed) await computer.order(owed.id, owed.order);
      kv.put(LAST_REQUEST, request);
    },
  );
}
