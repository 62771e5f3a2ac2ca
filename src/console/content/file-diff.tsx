import { ChevronRight } from "lucide-react";
import { Fragment, type ReactNode, useState } from "react";
import { plural } from "../../domain/plural.ts";
import { Button } from "../ui/button.tsx";
import { revealHidden } from "../ui/format.ts";
import { Code } from "./code.tsx";
import "./diff.css";

export interface Hunk {
  oldStart: number;
  newStart: number;
  /** Each begins with `+`, `-` or a space, or is git's remark on a missing newline. */
  lines: string[];
}

/** `ending` names a line's ending where that is part of the change, and cannot otherwise be seen. */
export type TextLine = { mark: string; text: string; number: number; ending?: string };
export type Line = { mark: "gap" } | TextLine;

/** Lets a reader choose lines, and puts something under them. */
export interface LineReview {
  isChosen(index: number): boolean;
  choose(index: number, lines: Line[]): void;
  under(index: number, line: TextLine): ReactNode;
}

const MORE_LINES = 1000;

const isRemark = (line: string | undefined): boolean => line?.startsWith("\\") ?? false;

function hasMixedEndings(hunks: Hunk[]): boolean {
  const ended = hunks.flatMap(({ lines }) => lines.filter((line, at) => !isRemark(line) && !isRemark(lines[at + 1])));
  return new Set(ended.map((line) => line.endsWith("\r"))).size > 1;
}

function linesOf(hunks: Hunk[], isWholeFile: boolean): Line[] {
  const showsCarriageReturns = hasMixedEndings(hunks);
  return hunks.flatMap(({ oldStart, newStart, lines }, index) => {
    const numbered = lines.flatMap((line, at): Line[] => {
      if (isRemark(line)) return [];
      const mark = line[0] ?? " ";
      const number = mark === "-" ? oldStart : newStart;
      if (mark !== "+") oldStart++;
      if (mark !== "-") newStart++;
      const shown = { mark, number, text: line.slice(1).replace(/\r$/, "") };
      if (isWholeFile && isRemark(lines[at + 1])) return [{ ...shown, ending: "No newline at end of file" }];
      return [{ ...shown, ending: showsCarriageReturns && line.endsWith("\r") ? "CRLF" : undefined }];
    });
    return index > 0 ? [{ mark: "gap" }, ...numbered] : numbered;
  });
}

export function DiffStat({ hunks }: { hunks: Hunk[] }): ReactNode {
  const count = (mark: string): number => hunks.flatMap(({ lines }) => lines).filter((it) => it[0] === mark).length;
  return (
    <span className="diff-stat">
      <span>+{count("+")}</span> <span>−{count("-")}</span>
    </span>
  );
}

interface FileDiffProps {
  path: string;
  hunks: Hunk[];
  /** How many lines are shown before more are asked for. With none, the file begins folded. */
  firstLines: number;
  /** The hunks are of a whole file, and not of a part that a tool quoted. */
  numbered?: boolean;
  tags?: string[];
  review?: LineReview;
  /** Goes below the lines. */
  footer?: ReactNode;
  /** Stands in for the lines, where there are none. */
  children?: ReactNode;
}

export function FileDiff(props: FileDiffProps): ReactNode {
  const { path, hunks, firstLines, numbered = false, tags = [], review, footer, children } = props;
  const [isOpen, setOpen] = useState(firstLines > 0);
  const [limit, setLimit] = useState(firstLines || MORE_LINES);
  const lines = isOpen ? linesOf(hunks, numbered) : [];
  const language = path.split(/[./]/).at(-1);
  return (
    <details className="diff" open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <ChevronRight className="chevron" />
        <span className="mono">{revealHidden(path)}</span>
        {tags.map((tag) => (
          <span key={tag} className="tag">
            {tag}
          </span>
        ))}
        {hunks.some((hunk) => hunk.lines.some((line) => line[0] !== " ")) && <DiffStat hunks={hunks} />}
      </summary>
      {lines.slice(0, limit).map((line, index) =>
        "text" in line ? (
          <Fragment key={index}>
            <DiffLine
              {...{ line, language, numbered }}
              isChosen={review?.isChosen(index)}
              choose={review && (() => review.choose(index, lines))}
            />
            {review?.under(index, line)}
          </Fragment>
        ) : (
          <div key={index} className="diff-line" data-mark="gap" />
        ),
      )}
      {lines.length > limit && (
        <Button tone="quiet" onClick={() => setLimit(limit + MORE_LINES)}>
          Show {plural(Math.min(lines.length - limit, MORE_LINES), "more line")}
        </Button>
      )}
      {lines.length === 0 && <small>{children ?? "No lines changed."}</small>}
      {isOpen && footer}
    </details>
  );
}

interface DiffLineProps {
  line: TextLine;
  language?: string;
  numbered: boolean;
  isChosen?: boolean;
  choose?(): void;
}

function DiffLine({ line, language, numbered, isChosen, choose }: DiffLineProps): ReactNode {
  // A thumb can tap anywhere on the line. A drag that selects its text is not a tap.
  const onClick = choose && (() => getSelection()?.isCollapsed !== false && choose());
  const name = `Comment on ${line.mark === "-" ? "removed " : ""}line ${line.number}`;
  return (
    // biome-ignore lint/a11y: the line's number is a button, whose click arrives here
    <div className="diff-line" data-mark={line.mark} data-chosen={isChosen || undefined} onClick={onClick}>
      {choose ? (
        <button type="button" className="line-number" aria-label={name} aria-pressed={isChosen}>
          {line.number}
        </button>
      ) : (
        numbered && <span className="line-number">{line.number}</span>
      )}
      <span className="line-mark">{line.mark}</span>
      <pre>
        <Code text={revealHidden(line.text)} language={language} />
        {line.ending && <span className="line-ending">{line.ending}</span>}
      </pre>
    </div>
  );
}
