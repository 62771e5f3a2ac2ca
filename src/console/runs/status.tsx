import {
  Activity,
  Circle,
  CircleDashed,
  CircleDot,
  CircleSlash,
  CircleX,
  LoaderCircle,
  type LucideIcon,
  Pause,
} from "lucide-react";
import type { ReactNode } from "react";
import { hasFailed } from "../../domain/run-remarks.ts";
import type { Run, RunStatus } from "../../wire/runs.ts";

export const statusNames: Record<RunStatus, string> = {
  blocked: "Needs you",
  running: "Running",
  queued: "Queued",
  idle: "Idle",
  closed: "Closed",
};

const icons: Record<RunStatus, LucideIcon> = {
  blocked: CircleDot,
  running: LoaderCircle,
  queued: CircleDashed,
  idle: Circle,
  closed: CircleSlash,
};

export function statusLabel(run: Run): string {
  return showsFailure(run) ? "Failed" : statusNames[run.status];
}

export function StatusIcon({ run }: { run: Run }): ReactNode {
  const { status } = run;
  const Icon = showsFailure(run) ? CircleX : icons[status];
  const className = status === "running" ? "spin" : undefined;
  return <Icon className={className} data-status={toneOf(run)} role="img" aria-label={statusLabel(run)} />;
}

/** A closed run that failed is shown as closed, since nothing more can be done in it. */
function showsFailure(run: Run): boolean {
  return hasFailed(run) && run.status !== "closed";
}

/** The value of `data-status`, which chooses a colour. */
export function toneOf(run: Run): RunStatus | "failed" {
  return showsFailure(run) ? "failed" : run.status;
}

/** An icon for each kind of work that the status does not show. */
export function WorkIcons({ run }: { run: Run }): ReactNode {
  return (
    <>
      {run.heldTurns > 0 && <Pause role="img" aria-label="Has held prompts" />}
      {run.background.length > 0 && <Activity role="img" aria-label="Has background work" />}
    </>
  );
}

export function titleOf(run: Run): string {
  return run.title ?? `New ${run.agent} run`;
}
