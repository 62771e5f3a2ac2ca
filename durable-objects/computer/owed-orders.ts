import type { Command } from "../../src/domain/run/commands.ts";
import { readyOrder } from "../../src/domain/run/workspace.ts";
import type { Platform } from "../../src/service/env.ts";
import { pack } from "../../src/service/packed.ts";
import type { ControlDown, OrderOutcome, WorkspaceOrder } from "../../src/wire/control.ts";

const OWED = "order ";

/** The workspace orders that a computer has yet to carry out. They wait here for as long as it is off. */
export class OwedOrders {
  constructor(
    private readonly kv: SyncKvStorage,
    private readonly platform: Platform,
    private readonly send: (frame: ControlDown) => void,
  ) {
    // The second format stored a landing without the run's rules. The run orders it again once the computer is ready.
    for (const [key, order] of [...kv.list<WorkspaceOrder>({ prefix: OWED })]) {
      if (order.type !== "land" || Object.hasOwn(order, "rules")) continue;
      const ready = readyOrder(order.runId, order.landing.id);
      kv.put(OWED + ready.id, ready.order);
      kv.delete(key);
    }
  }

  add(id: string, order: WorkspaceOrder): void {
    this.kv.put(OWED + id, order);
    this.send({ type: "order", id, order });
  }

  sendAll(): void {
    for (const [key, order] of this.kv.list<WorkspaceOrder>({ prefix: OWED }))
      this.send({ type: "order", id: key.slice(OWED.length), order });
  }

  async finish(id: string, outcome: OrderOutcome): Promise<void> {
    const order = this.kv.get<WorkspaceOrder>(OWED + id);
    if (!order) return;
    const isNews =
      order.type !== "tidy" || order.how === "discard" || (order.how === "close" && order.workspace?.branch);
    if (isNews)
      await this.platform.run(order.runId).execute(pack<Command[]>([{ type: "order_done", id, outcome }]), {});
    this.kv.delete(OWED + id);
  }
}
