import { useQuery } from "@tanstack/react-query";
import { Inbox, Laptop, List, type LucideIcon, Settings, SquarePen } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { Link, useLocation } from "wouter";
import { useCan, useCanStartRuns, useMe } from "../data/me.ts";
import { queries } from "../data/queries.ts";
import { useStore } from "../data/store.ts";
import { usePending } from "../interactions/pending.ts";
import { lastRunList } from "../runs/last-list.ts";
import { BESIDE_RUNS } from "../runs/run-tabs.tsx";
import { StatusIcon, titleOf, WorkIcons } from "../runs/status.tsx";

const hasSidebar = matchMedia("(width >= 52rem)");

/** A sidebar on a wide screen, and a bar of tabs on a phone. */
export function Navigation(): ReactNode {
  const [path] = useLocation();
  const isBesideRuns = BESIDE_RUNS.some(({ href }) => path.startsWith(href));
  const waiting = usePending().data?.length ?? 0;
  const [runList, mayStart] = [useStore(lastRunList), useCanStartRuns()];
  useEffect(() => void navigator.setAppBadge?.(waiting).catch(() => {}), [waiting]);
  return (
    <nav className="navigation" aria-label="Main">
      <div className="brand">
        <img src="/icon.svg" alt="" /> Runhold <small className="clip">{useMe().user}</small>
      </div>
      <Destination href="/" icon={Inbox} shortcut="I" current={path === "/"}>
        Inbox {waiting > 0 && <span className="count">{waiting}</span>}
      </Destination>
      <Destination
        href={runList}
        icon={List}
        shortcut="R"
        current={path === "/runs" || (isBesideRuns && !hasSidebar.matches)}
      >
        Runs
      </Destination>
      {mayStart && (
        <Destination href="/new" icon={SquarePen} shortcut="N" current={path === "/new"}>
          New run
        </Destination>
      )}
      {BESIDE_RUNS.map(({ href, name, icon }) => (
        <Destination key={href} {...{ href, icon }} className="wide-only" current={path.startsWith(href)}>
          {name}
        </Destination>
      ))}
      <Destination href="/computers" icon={Laptop} current={path === "/computers"}>
        Computers
      </Destination>
      <Destination href="/settings" icon={Settings} current={path.startsWith("/settings")}>
        Settings
      </Destination>
      <RecentRuns path={path} />
    </nav>
  );
}

interface DestinationProps {
  href: string;
  icon: LucideIcon;
  shortcut?: string;
  current: boolean;
  className?: string;
  children: ReactNode;
}

function Destination({ href, icon: Icon, shortcut, current, className, children }: DestinationProps): ReactNode {
  return (
    <Link href={href} className={className} aria-current={current ? "page" : undefined} aria-keyshortcuts={shortcut}>
      <Icon />
      {children}
      {shortcut && <kbd aria-hidden>{shortcut}</kbd>}
    </Link>
  );
}

function RecentRuns({ path }: { path: string }): ReactNode {
  const mayRead = useCan("run_read");
  const runs = useQuery({ ...queries.runs, enabled: () => mayRead && hasSidebar.matches }).data?.items;
  if (!runs?.length) return null;
  return (
    <div className="recent">
      <small>Recent</small>
      {runs.map((run) => (
        <Link key={run.id} href={`/runs/${run.id}`} aria-current={path.includes(run.id) ? "page" : undefined}>
          <StatusIcon run={run} />
          <span className="clip">{titleOf(run)}</span>
          <WorkIcons run={run} />
        </Link>
      ))}
    </div>
  );
}
