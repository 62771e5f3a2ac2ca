import { History } from "../domain/history/history.ts";
import type { TurnPage } from "../wire/history.ts";
import { type Client, listAll } from "./api.ts";

/** The end of a run's history, ready to take the events after `page.lastSeq`. */
export async function openHistory(
  client: Client,
  id: string,
  limit?: number,
): Promise<{ history: History; page: TurnPage }> {
  const page = await client.listTurns({ id, limit });
  // A question may have been asked before the page begins.
  const pending =
    page.status === "blocked"
      ? await listAll((it) => client.listRunInteractions({ id, status: "pending", ...it }))
      : [];
  const { items, background, status } = page;
  const history = new History({
    turns: items.toReversed(),
    pending: pending.reverse(),
    background,
    closed: status === "closed",
  });
  return { history, page };
}
