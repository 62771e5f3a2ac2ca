import type { OrderOutcome, WorkspaceOrder } from "../wire/control.ts";
import { ComputerError, failureOf } from "../wire/errors.ts";
import type { RunLinks } from "./run-links.ts";
import type { Workspaces } from "./workspaces/workspaces.ts";

/** Carries out the orders that come on the control socket. One that comes again while it is under way is joined. */
export class WorkspaceOrders {
  readonly #underWay = new Map<string, Promise<OrderOutcome>>();

  constructor(
    private readonly workspaces: Workspaces,
    private readonly runs: RunLinks,
    private readonly log: (line: string) => void,
  ) {}

  obey(id: string, order: WorkspaceOrder): Promise<OrderOutcome> {
    const outcome =
      this.#underWay.get(id) ??
      this.#carryOut(order)
        .catch(outcomeOf)
        .finally(() => this.#underWay.delete(id));
    this.#underWay.set(id, outcome);
    return outcome;
  }

  async #carryOut(order: WorkspaceOrder): Promise<OrderOutcome> {
    if (order.type === "ready") return {};
    if (order.type === "land") return { landed: await this.workspaces.land(order) };
    if (!(await this.runs.whenGone(order.runId))) return {};
    const tidied = await this.workspaces.tidy(order.runId, order.how);
    if (!tidied.removed) this.log(`Kept the worktree of ${order.runId}. ${tidied.reason}`);
    return { tidied };
  }
}

function outcomeOf(error: unknown): OrderOutcome {
  const files = error instanceof ComputerError ? error.files?.slice(0, 1000) : undefined;
  return { error: { ...failureOf(error), files } };
}
