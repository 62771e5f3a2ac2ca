import { useCallback } from "react";
import { followEvents } from "../../client/events.ts";
import { useWhileWatching } from "../data/attention.ts";
import { api, cache, noticeSignOut } from "../data/client.ts";
import { queries } from "../data/queries.ts";
import { noteEvent } from "../interactions/pending.ts";

/**
 * Follows a blocked run's log, so that a question answered elsewhere disappears before the next poll. The socket costs
 * nothing while the run hibernates.
 */
export function AnswersElsewhere({ runId }: { runId: string }): null {
  useWhileWatching(useCallback((signal) => follow(runId, signal).catch(noticeSignOut), [runId]));
  return null;
}

async function follow(runId: string, signal: AbortSignal): Promise<void> {
  const { lastSeq: after } = await cache.fetchQuery(queries.run(runId));
  for await (const events of followEvents(api.connection, runId, { after, signal })) {
    for (const event of events) noteEvent(runId, event);
  }
}
