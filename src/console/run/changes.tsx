import { useQuery } from "@tanstack/react-query";
import { parsePatch } from "diff";
import { CloudOff, FileDiffIcon, RefreshCw } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import { messageOf } from "../../wire/errors.ts";
import type { DiffFile, Run, RunDiff } from "../../wire/runs.ts";
import { DiffStat, FileDiff, type Hunk } from "../content/file-diff.tsx";
import { describeModes } from "../content/file-modes.ts";
import { hasCode } from "../data/client.ts";
import { useComputerOf } from "../data/me.ts";
import { queries } from "../data/queries.ts";
import { Button } from "../ui/button.tsx";
import { Callout } from "../ui/callout.tsx";
import { plural } from "../ui/format.ts";
import { Empty, Loaded } from "../ui/states.tsx";
import { Time } from "../ui/time.tsx";

const PAGE_FILES = 100;
const FILE_LINES = 300;
/** Files past this many lines in all begin folded. */
const UNFOLDED_LINES = 1500;

export default function Changes({ run }: { run: Run }): ReactNode {
  const diff = useQuery(queries.diff(run.id));
  const isRemoved = useComputerOf(run) === null;
  // Such as a directory that is no repository, where asking again cannot help.
  if (hasCode(diff.error, "invalid_workdir")) {
    return (
      <Empty icon={FileDiffIcon} title="No changes to show">
        {messageOf(diff.error)}
      </Empty>
    );
  }
  const refresh = !isRemoved && (
    <Button icon={RefreshCw} busy={diff.isFetching} onClick={() => diff.refetch()}>
      Refresh
    </Button>
  );
  return (
    <div className="scroller">
      <div className="changes stack">
        <Loaded query={diff} what="the changes">
          {(data) =>
            data.files.length > 0 ? (
              <Files diff={data} {...{ refresh, isRemoved }} />
            ) : (
              <Empty icon={FileDiffIcon} title="No changes" action={refresh}>
                What changes in this run's git repository shows here, new files included.
              </Empty>
            )
          }
        </Loaded>
      </div>
    </div>
  );
}

/** A file that became a link has two patches. */
function hunksOf({ patch }: DiffFile): Hunk[] {
  return parsePatch(patch).flatMap(({ hunks }) => hunks);
}

interface FilesProps {
  diff: RunDiff;
  refresh: ReactNode;
  /** The run's computer has been removed. */
  isRemoved: boolean;
}

function Files({ diff: { files, stale, takenAt }, refresh, isRemoved }: FilesProps): ReactNode {
  const [limit, setLimit] = useState(PAGE_FILES);
  const parsed = useMemo(() => {
    let lines = 0;
    return files.map((file) => {
      const hunks = hunksOf(file);
      const firstLines = lines < UNFOLDED_LINES ? FILE_LINES : 0;
      lines += Math.min(FILE_LINES, hunks.flatMap((hunk) => hunk.lines).length);
      return { ...file, hunks, firstLines };
    });
  }, [files]);
  return (
    <>
      <header>
        <h2>{plural(files.length, "file")} changed</h2>
        <DiffStat hunks={parsed.flatMap(({ hunks }) => hunks)} />
        {refresh}
      </header>
      {stale && (
        <Callout tone="warning" icon={CloudOff}>
          The computer {isRemoved ? "has been removed" : "cannot be asked"}, so this is the diff that was taken{" "}
          <Time at={takenAt} />. {!isRemoved && "Refresh when it is back."}
        </Callout>
      )}
      {parsed.slice(0, limit).map(({ path, oldPath, status, binary, omitted, patch, hunks, firstLines }) => (
        <FileDiff
          key={path}
          path={oldPath ? `${oldPath} → ${path}` : path}
          tags={[...(status === "modified" ? [] : [status]), ...describeModes(patch)]}
          numbered
          {...{ hunks, firstLines }}
        >
          {binary ? "A binary file." : omitted ? "Too large to show here. Use git diff on the computer." : undefined}
        </FileDiff>
      ))}
      {files.length > limit && <Button onClick={() => setLimit(limit + PAGE_FILES)}>Show more files</Button>}
    </>
  );
}
