import { parsePatch } from "diff";
import { CloudOff, FileDiffIcon } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import { plural } from "../../domain/plural.ts";
import { describeLeftOut } from "../../domain/views/landing.ts";
import type { DiffFile, RunDiff } from "../../wire/runs.ts";
import { DiffStat, type Hunk } from "../content/file-diff.tsx";
import { describeModes } from "../content/file-modes.ts";
import { Button } from "../ui/button.tsx";
import { Callout } from "../ui/callout.tsx";
import { Empty } from "../ui/states.tsx";
import { Time } from "../ui/time.tsx";
import type { Review } from "./comments.ts";
import { ReviewedFile } from "./reviewed-file.tsx";

const PAGE_FILES = 100;
const FILE_LINES = 300;
/** Files past this many lines in all begin folded. */
const UNFOLDED_LINES = 1500;

interface ChangedFilesProps {
  diff: RunDiff;
  draft?: Review;
  /** The run's computer has been removed. */
  isRemoved: boolean;
  open(path: string): void;
}

/** A file that became a link has two patches. */
function hunksOf({ patch, binary }: DiffFile): Hunk[] {
  return binary ? [] : parsePatch(patch).flatMap(({ hunks }) => hunks);
}

export function ChangedFiles({ diff, draft, isRemoved, open }: ChangedFilesProps): ReactNode {
  const { files, incomplete, leftOut, stale, frozen, takenAt } = diff;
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
  const opener = ({ path, status, binary }: DiffFile): ReactNode =>
    !(frozen || stale || binary || status === "deleted" || path.startsWith("../")) && (
      <Button tone="quiet" onClick={() => open(path)}>
        Open the whole file
      </Button>
    );
  return (
    <>
      {files.length > 0 && (
        <header>
          <h2>{plural(files.length, "file")} changed</h2>
          <DiffStat hunks={parsed.flatMap(({ hunks }) => hunks)} />
          {draft && <small>Tap a line to comment</small>}
          {frozen && <small>As of the run's close</small>}
        </header>
      )}
      {stale && (
        <Callout tone="warning" icon={CloudOff}>
          The computer {isRemoved ? "has been removed" : "gave no new diff"}, so this is the diff that was taken{" "}
          <Time at={takenAt} />. {!isRemoved && "Refresh to ask again."}
        </Callout>
      )}
      {incomplete.length > 0 && (
        <Callout tone="warning">
          This is not all that may have changed.
          {incomplete.map((sentence) => (
            <p key={sentence}>{sentence}</p>
          ))}
        </Callout>
      )}
      {describeLeftOut(leftOut).map((line) => (
        <Callout key={line}>{line}</Callout>
      ))}
      {files.length === 0 && incomplete.length === 0 && (
        <Empty icon={FileDiffIcon} title="No changes">
          What changes in this run's directory shows here. New files count, and ignored files do not.
        </Empty>
      )}
      {parsed.slice(0, limit).map((file) => {
        const { path, oldPath, status, binary, omitted, patch, hunks, firstLines } = file;
        return (
          <ReviewedFile
            key={path}
            file={path}
            path={oldPath ? `${oldPath} → ${path}` : path}
            tags={[...(status === "modified" ? [] : [status]), ...describeModes(patch)]}
            numbered
            footer={opener(file)}
            {...{ hunks, firstLines, draft }}
          >
            {binary ? "A binary file." : omitted ? "Not shown here. Use git diff on the computer." : undefined}
          </ReviewedFile>
        );
      })}
      {files.length > limit && <Button onClick={() => setLimit(limit + PAGE_FILES)}>Show more files</Button>}
    </>
  );
}
