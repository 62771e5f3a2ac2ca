import { checkBudget } from "../domain/budgets.ts";
import type { Agent } from "../wire/agents.ts";
import type { api } from "../wire/api.ts";
import { unwrap } from "../wire/errors.ts";
import type { Run } from "../wire/runs.ts";
import type { Client, Input } from "./api.ts";

/**
 * Gives one prompt to several agents, each in a worktree, as one thread. `config` is for the first alone, since each agent
 * has options of its own. With the same `idempotencyKey`, a second try starts only those that are missing.
 */
export async function startSeveral(
  client: Client,
  agents: Pick<Agent, "name" | "launcher">[],
  { branch, config, ...request }: Omit<Input<typeof api.createRun>, "agent">,
  { idempotencyKey, onStarted }: { idempotencyKey?: string; onStarted?(run: Run): void },
): Promise<Run[]> {
  for (const { launcher } of agents) unwrap(checkBudget(launcher, request.budget));
  const runs: Run[] = [];
  for (const { name } of agents) {
    const [first] = runs;
    const own = {
      agent: name,
      branch: branch && `${branch}-${name}`,
      ...(first ? { threadId: first.threadId } : { config }),
    };
    const run = await client.createRun(
      { ...request, ...own, worktree: true },
      { idempotencyKey: idempotencyKey && `${idempotencyKey}-${name}` },
    );
    runs.push(run);
    onStarted?.(run);
  }
  return runs;
}
