import type { ReactNode } from "react";
import type { BackgroundTask } from "../../wire/events.ts";
import type { Turn } from "../../wire/history.ts";
import type { Run } from "../../wire/runs.ts";
import { ComputerOffline } from "../computers/offline.tsx";
import { Blocks } from "../content/blocks.tsx";
import { api, useAction } from "../data/client.ts";
import { useCan, useComputerOf, useRunAccess } from "../data/me.ts";
import { Button } from "../ui/button.tsx";
import { Problem, Spinner } from "../ui/states.tsx";
import type { Conversation } from "./entries.ts";

/** The foot of the conversation: what is under way, and the prompts that wait their turn. */
export function Activity({ run, conversation }: { run: Run; conversation: Conversation }): ReactNode {
  const { status, running, waiting, background } = conversation;
  const needsComputer = status !== "idle" && status !== "closed";
  const computer = useComputerOf(run);
  const isOffline = computer?.online === false && needsComputer;
  const next = status === "queued" && !isOffline ? waiting.find((turn) => turn.status === "queued") : undefined;
  return (
    <>
      {next && (
        <div className="prompt">
          <Blocks blocks={next.prompt} verbatim />
        </div>
      )}
      {isOffline ? (
        <ComputerOffline computer={computer} />
      ) : (
        (next || (status === "running" && running.length > 0)) && (
          <small className="note">
            <Spinner /> {next ? `Starting ${run.agent}…` : "Working…"}
          </small>
        )
      )}
      {background.map((task) => (
        <Task key={task.id} runId={run.id} task={task} />
      ))}
      {waiting.map((turn) => turn !== next && <Waiting key={turn.id} {...{ run, turn }} />)}
    </>
  );
}

function Task({ runId, task }: { runId: string; task: BackgroundTask }): ReactNode {
  const stop = useAction(() => api.cancelRun({ id: runId, taskId: task.id }));
  return (
    <>
      <div className="note background-task">
        <Spinner />
        <span className="clip">
          {task.kind === "agent" ? "Sub-agent" : "In the background"}: {task.title}
        </span>
        {useCan("run_write") && (
          <Button
            guarded
            tone="quiet"
            aria-label={`Stop ${task.title}`}
            busy={stop.isPending}
            onClick={() => stop.mutate()}
          >
            Stop
          </Button>
        )}
      </div>
      <Problem error={stop.error} />
    </>
  );
}

function Waiting({ run, turn }: { run: Run; turn: Turn }): ReactNode {
  const withdraw = useAction(() => api.cancelRun({ id: run.id, turnId: turn.id }));
  const release = useAction(() => api.releaseTurn({ id: run.id, turnId: turn.id }));
  const [mayWithdraw, mayRelease] = [useCan("run_write"), useRunAccess("drive", run).ok];
  const isHeld = turn.status === "held";
  return (
    <div className="queued">
      <div className="prompt">
        <Blocks blocks={turn.prompt} verbatim />
      </div>
      <small className="prompt-label">
        {isHeld ? "Held" : "Queued"}
        {turn.abridged && " (first words only)"}
        {mayRelease && isHeld && !run.budgetSpent && (
          <Button guarded tone="quiet" busy={release.isPending} onClick={() => release.mutate()}>
            Release
          </Button>
        )}
        {mayWithdraw && (
          <Button guarded tone="quiet" busy={withdraw.isPending} onClick={() => withdraw.mutate()}>
            Withdraw
          </Button>
        )}
      </small>
      <Problem error={withdraw.error ?? release.error} />
    </div>
  );
}
