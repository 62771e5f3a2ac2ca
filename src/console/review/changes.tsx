import { useQuery } from "@tanstack/react-query";
import { ArrowLeft, FileSearch, GitMerge, RefreshCw, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { listAll } from "../../client/api.ts";
import { RunholdError } from "../../wire/errors.ts";
import type { Run } from "../../wire/runs.ts";
import { api, refresh } from "../data/client.ts";
import { useComputerOf, useRunAccess } from "../data/me.ts";
import { queries } from "../data/queries.ts";
import { Button } from "../ui/button.tsx";
import { Opener } from "../ui/dialog.tsx";
import { Loaded } from "../ui/states.tsx";
import { ChangedFiles } from "./changed-files.tsx";
import { useReview } from "./comments.ts";
import { DiscardDialog } from "./discard.tsx";
import { FileFinder, OpenFile } from "./file-browser.tsx";
import { LandDialog } from "./land.tsx";
import { ReviewBar } from "./review-bar.tsx";
import "./review.css";

export default function Changes({ run }: { run: Run }): ReactNode {
  const { id } = run;
  const [turnId, setTurnId] = useState("");
  const [path, setPath] = useState<string>();
  const diff = useQuery(turnId ? queries.turnDiff(id, turnId) : queries.diff(id));
  const isRemoved = useComputerOf(run) === null;
  const [mayDrive, mayLand] = [useRunAccess("drive", run).ok, useRunAccess("decide", run).ok];
  const review = useReview(id);
  const draft = mayDrive && run.status !== "closed" ? review : undefined;
  const hasDirectory = useHasDirectory(run);
  const showsOthersChanges = !run.branch && !turnId && !path && Boolean(diff.data?.files.length);

  const tools = !isRemoved && (
    <div className="review-tools">
      {path ? (
        <Button icon={ArrowLeft} onClick={() => setPath(undefined)}>
          Changes
        </Button>
      ) : (
        <TurnPicker {...{ id, turnId, setTurnId }} />
      )}
      <Button icon={RefreshCw} title="Refresh" busy={diff.isFetching} onClick={() => refresh(queries.diff(id))} />
      {hasDirectory && mayLand && (
        <Opener
          icon={FileSearch}
          title="Open a file"
          opens={(close) => <FileFinder {...{ id, close }} open={setPath} />}
        />
      )}
      {hasDirectory && mayDrive && run.branch && (
        <Opener
          icon={Trash2}
          title="Discard"
          opens={(close) => (
            <DiscardDialog {...{ run, close }} onDiscarded={() => navigate(`/runs/${id}`, { replace: true })} />
          )}
        />
      )}
      {hasDirectory && mayLand && (
        <Opener icon={GitMerge} tone="primary" opens={(close) => <LandDialog {...{ run, close }} />}>
          Land
        </Opener>
      )}
    </div>
  );
  return (
    <>
      <div className="scroller">
        <div className="changes stack">
          {tools}
          {path ? (
            <OpenFile {...{ id, path, draft }} />
          ) : (
            <Loaded query={diff} what="the changes">
              {(data) => <ChangedFiles key={turnId} diff={data} open={setPath} {...{ draft, isRemoved }} />}
            </Loaded>
          )}
          {showsOthersChanges && (
            <small>
              The run has no worktree, so this includes what others have changed here since it began. Choose a turn to
              see only that turn's changes.
            </small>
          )}
        </div>
      </div>
      {draft && <ReviewBar id={id} review={draft} />}
    </>
  );
}

/** Closing a run removes its worktree, unless that would lose work. Only its computer knows which it was. */
function useHasDirectory({ id, status, branch, discarded }: Run): boolean {
  const mayBeGone = status === "closed" && Boolean(branch) && !discarded;
  const { data, error } = useQuery({ ...queries.workspace(id), enabled: mayBeGone });
  if (!mayBeGone) return !discarded;
  return error ? !(error instanceof RunholdError && error.code === "invalid_workdir") : data?.repository === true;
}

function TurnPicker({ id, turnId, setTurnId }: { id: string; turnId: string; setTurnId(id: string): void }): ReactNode {
  const queryFn = async () => (await listAll((page) => api.getOutline({ id, ...page }))).sort((a, b) => a.seq - b.seq);
  const turns = useQuery({ queryKey: [...queries.diff(id).queryKey, "turns"], queryFn }).data ?? [];
  return (
    <select aria-label="Changes of" value={turnId} onChange={({ target }) => setTurnId(target.value)}>
      <option value="">Whole run</option>
      {turns.map((turn, index) => (
        <option key={turn.id} value={turn.id}>
          Turn {index + 1}: {turn.excerpt}
        </option>
      ))}
    </select>
  );
}
