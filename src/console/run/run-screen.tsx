import { useQuery } from "@tanstack/react-query";
import { SearchX } from "lucide-react";
import { type ReactNode, useCallback, useEffect, useState, useSyncExternalStore } from "react";
import { Link } from "wouter";
import type { Run } from "../../wire/runs.ts";
import { Markdown } from "../content/blocks.tsx";
import { useWatching, useWhileWatching } from "../data/attention.ts";
import { isReconnecting } from "../data/change-feed.ts";
import { cache, hasCode } from "../data/client.ts";
import { queries } from "../data/queries.ts";
import { useStore } from "../data/store.ts";
import { Forkable } from "../forks/turn-forks.tsx";
import { onDemand } from "../ui/on-demand.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loading, Problem } from "../ui/states.tsx";
import { ConversationView } from "./conversation.tsx";
import { Details } from "./details.tsx";
import { liveRunOf } from "./live-run.ts";
import { RunHeader } from "./run-header.tsx";
import "./run.css";

const Changes = onDemand(() => import("../review/changes.tsx"));

// Nearly every run needs it, so it loads alongside the events.
Markdown.preload();

export default function RunScreen({ id, tab }: { id: string; tab?: string }): ReactNode {
  const [live] = useState(() => liveRunOf(id));
  const [retries, setRetries] = useState(0);
  const { conversation, reconnecting, error } = useSyncExternalStore(live.subscribe, live.state);
  const watching = useWatching();
  // When the whole service is out of reach, the shell says so. Its return is the time to try again.
  const isCutOff = useStore(isReconnecting);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a retry begins it again
  useWhileWatching(useCallback((signal) => live.follow(signal), [live, retries, isCutOff]));

  const stored = useQuery(queries.run(id));
  const run = stored.data && { ...stored.data, status: conversation?.status ?? stored.data.status };
  useListedAs(id, run);
  // Its key has the change feed run it again whenever a run changes.
  const enabled = conversation?.status === "closed" && Boolean(run?.branch);
  useQuery({
    queryKey: [...queries.runs.queryKey, "after close", id],
    queryFn: () => live.catchUp(),
    enabled,
    gcTime: 0,
  });
  const problem = <Problem error={error} retry={() => setRetries(retries + 1)} />;

  if ([error, stored.error].some((it) => hasCode(it, "not_found"))) {
    return (
      <Page title="Run not found">
        <Empty icon={SearchX} title="There is no such run">
          It was deleted, or it is somebody else's. See <Link href="/runs">your runs</Link>.
        </Empty>
      </Page>
    );
  }
  if (!run) return <Page title="Run">{error ? problem : <Loading what="the run" />}</Page>;

  return (
    <>
      <RunHeader run={run} tab={tab} />
      {reconnecting && watching && !isCutOff && (
        <p className="banner" role="status">
          Reconnecting. The run carries on, and nothing is lost.
        </p>
      )}
      <div className="run-body" data-tab={tab ?? "conversation"}>
        <div className="run-pane">
          {Boolean(error) && <div className="column">{problem}</div>}
          {conversation ? (
            <Forkable run={run}>
              <ConversationView {...{ run, conversation, live }} />
            </Forkable>
          ) : (
            !error && <Loading what="the run" />
          )}
        </div>
        {tab === "changes" && (
          <div className="run-pane over">
            <Changes run={run} fallback={<Loading what="the changes" />} />
          </div>
        )}
        <Details run={run} />
      </div>
    </>
  );
}

/** The listings trail a run's log by a moment, and the sidebar should not contradict the run beside it. */
function useListedAs(id: string, run: Run | undefined): void {
  const { status, title = null } = run ?? {};
  useEffect(() => {
    if (!status) return;
    cache.setQueryData(
      queries.runs.queryKey,
      (page) => page && { ...page, items: page.items.map((it) => (it.id === id ? { ...it, status, title } : it)) },
    );
  }, [id, status, title]);
}
