import { ChevronLeft } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Run } from "../../wire/runs.ts";
import { useStore } from "../data/store.ts";
import { lastRunList } from "../runs/last-list.ts";
import { describeLocation, useLocationNames } from "../runs/location.ts";
import { StatusIcon, statusLabel, titleOf, toneOf } from "../runs/status.tsx";
import { JumpToTurn } from "./outline.tsx";

const TABS = { Conversation: undefined, Changes: "changes", Details: "details" };

export function RunHeader({ run, tab }: { run: Run; tab?: string }): ReactNode {
  const namesOf = useLocationNames();
  return (
    <header className="run-header">
      <title>{`${run.status === "blocked" ? "● " : ""}${titleOf(run)} · Runhold`}</title>
      <Link className="button square" data-tone="quiet" href={useStore(lastRunList)} aria-label="All runs">
        <ChevronLeft />
      </Link>
      <div className="run-heading">
        <h1 className="clip">{titleOf(run)}</h1>
        <small className="clip">{describeLocation(run, namesOf(run))}</small>
      </div>
      <div className="run-status" role="status" aria-label="Status">
        <span aria-hidden>
          <StatusIcon run={run} />
        </span>
        <small data-status={toneOf(run)}>{statusLabel(run)}</small>
      </div>
      <JumpToTurn id={run.id} />
      <nav className="tabs" aria-label="This run">
        {Object.entries(TABS).map(([name, path]) => (
          <Link
            key={name}
            replace
            href={`/runs/${run.id}${path ? `/${path}` : ""}`}
            aria-current={tab === path ? "page" : undefined}
          >
            {name}
          </Link>
        ))}
      </nav>
    </header>
  );
}
