import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { List, SearchX } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { Link, useSearchParams } from "wouter";
import { remarksOn, unfinishedWork } from "../../domain/run-remarks.ts";
import { type Run, RunQuery } from "../../wire/runs.ts";
import { api } from "../data/client.ts";
import { useCanStartRuns } from "../data/me.ts";
import { queries } from "../data/queries.ts";
import { Button } from "../ui/button.tsx";
import { formatCost } from "../ui/format.ts";
import { Page } from "../ui/page.tsx";
import { setSearchParam } from "../ui/search-params.ts";
import { Empty, Loaded, NextStep } from "../ui/states.tsx";
import { Time } from "../ui/time.tsx";
import { Filters } from "./filters.tsx";
import { lastRunList } from "./last-list.ts";
import { type LocationNames, useLocationNames } from "./location.ts";
import { RunTabs } from "./run-tabs.tsx";
import { StatusIcon, statusLabel, titleOf, toneOf } from "./status.tsx";
import "./runs.css";

/** The list grows as one page, so that keeping it live costs one request at any length. */
const LENGTHS = { step: 50, most: 1000 };

export function Runs(): ReactNode {
  const [search] = useSearchParams();
  const limit = Math.min(Number(search.get("limit")) || LENGTHS.step, LENGTHS.most);
  useEffect(() => lastRunList.set(search.size > 0 ? `/runs?${search}` : "/runs"), [search]);
  const filter: RunQuery = { sort: "activity", ...RunQuery.safeParse(Object.fromEntries(search)).data, limit };
  const runs = useQuery({
    queryKey: [...queries.runs.queryKey, filter],
    queryFn: ({ signal }) => api.listRuns(filter, { signal }),
    placeholderData: keepPreviousData,
    // The list must still be there when its reader comes back from a run, or their place in it is lost.
    gcTime: 60 * 60_000,
  });
  const namesOf = useLocationNames();

  return (
    <Page
      title="Runs"
      wide
      toolbar={
        <>
          <RunTabs />
          <Filters />
        </>
      }
    >
      <div className="runs">
        <Loaded query={runs} what="runs">
          {({ items, next }) => (
            <>
              {filter.q && (
                <p className="muted">
                  These are titles.{" "}
                  <Link href={`/search?q=${encodeURIComponent(filter.q)}`}>Search what was said and run</Link>.
                </p>
              )}
              {items.length === 0 && (search.size > 0 ? <NoMatch /> : <NoRuns />)}
              <ul>
                {items.map((run) => (
                  <RunRow key={run.id} run={run} names={namesOf(run)} />
                ))}
              </ul>
              {next && limit < LENGTHS.most && (
                <Button onClick={() => setSearchParam("limit", String(limit + LENGTHS.step))}>Show more</Button>
              )}
              {next && limit >= LENGTHS.most && <p className="muted">Search or filter to find older runs.</p>}
            </>
          )}
        </Loaded>
      </div>
    </Page>
  );
}

function RunRow({ run, names }: { run: Run; names: LocationNames }): ReactNode {
  const tone = toneOf(run);
  const remarks = (tone === "failed" ? unfinishedWork(run) : remarksOn(run)).join(", ");
  return (
    <li>
      <Link href={`/runs/${run.id}`} className="run-row">
        <StatusIcon run={run} />
        <span className="run-title">
          <span className="clip">{titleOf(run)}</span>
          {tone !== "idle" && tone !== "closed" && (
            <small data-status={tone} aria-hidden>
              {statusLabel(run)}
            </small>
          )}
          {remarks && <small className="clip">{remarks}</small>}
        </span>
        <small className="run-location clip">
          <span className="clip">{run.agent}</span>
          <span className="clip">{names.computer}</span>
          <span className="clip">{names.folder}</span>
        </small>
        <small className="run-cost">{run.usage.cost && formatCost(run.usage.cost)}</small>
        <small className="run-time">
          <Time at={run.updatedAt} />
        </small>
      </Link>
    </li>
  );
}

function NoRuns(): ReactNode {
  const start = useCanStartRuns() && <NextStep href="/new">Start a run</NextStep>;
  return (
    <Empty icon={List} title="No runs yet" action={start}>
      Every run is listed here, whether it began in this console, an editor or a terminal.
    </Empty>
  );
}

function NoMatch(): ReactNode {
  return (
    <Empty icon={SearchX} title="No run matches">
      Try other words, or <Link href="/runs">clear the filters</Link>.
    </Empty>
  );
}
