import { X } from "lucide-react";
import { type ComponentProps, type ReactNode, useState } from "react";
import { describeRange } from "../../domain/views/review.ts";
import { FileDiff, type LineReview, type TextLine } from "../content/file-diff.tsx";
import { Button } from "../ui/button.tsx";
import { Form } from "../ui/form.tsx";
import type { DraftComment, Review } from "./comments.ts";

interface ReviewedFileProps extends ComponentProps<typeof FileDiff> {
  /** The file's path in a comment. */
  file: string;
  /** Absent for someone who cannot send the run a prompt. */
  draft?: Review;
}

/** A first tap chooses a line, and a second the range up to another. */
export function ReviewedFile({ file, draft, ...diff }: ReviewedFileProps): ReactNode {
  const [chosen, setChosen] = useState<{ anchor: number; from: number; to: number; lines: TextLine[] }>();
  const [text, setText] = useState("");
  if (!draft) return <FileDiff {...diff} />;

  const finish = (): void => {
    setChosen(undefined);
    setText("");
  };
  const form = chosen && (
    <Form
      className="comment stack"
      onSubmit={() => {
        if (text.trim()) draft.add({ path: file, lines: chosen.lines, text: text.trim() });
        finish();
      }}
    >
      <textarea
        // biome-ignore lint/a11y/noAutofocus: the reader has just asked to write here
        autoFocus
        aria-label={`Comment on ${describeRange(chosen)}`}
        placeholder={`Comment on ${describeRange(chosen)}. Tap another line for a range.`}
        rows={2}
        value={text}
        onChange={({ target }) => setText(target.value)}
      />
      <div className="actions">
        <Button onClick={finish}>Cancel</Button>
        <Button type="submit" tone="primary" busy={!text.trim()}>
          Add comment
        </Button>
      </div>
    </Form>
  );
  const own = draft.comments.filter(({ path }) => path === file);
  const review: LineReview = {
    isChosen: (index) => chosen !== undefined && chosen.from <= index && index <= chosen.to,
    choose(index, all) {
      const anchor = chosen?.anchor ?? index;
      const [from, to] = [Math.min(anchor, index), Math.max(anchor, index)];
      setChosen({ anchor, from, to, lines: all.slice(from, to + 1).filter((line) => "text" in line) });
    },
    under: (index, line) => (
      <>
        {own
          .filter((comment) => endsAt(comment, line))
          .map((comment) => (
            <CommentView key={comment.id} comment={comment} remove={() => draft.remove([comment.id])} />
          ))}
        {chosen?.to === index && form}
      </>
    ),
  };
  return <FileDiff {...diff} review={review} />;
}

function endsAt({ lines }: DraftComment, { mark, number, text }: TextLine): boolean {
  const last = lines.at(-1);
  return last?.number === number && last.text === text && (last.mark === "-") === (mark === "-");
}

export function CommentView({ comment, remove }: { comment: DraftComment; remove(): void }): ReactNode {
  return (
    <div className="comment written">
      <div>
        <small>
          {comment.path}, {describeRange(comment)}
        </small>
        <p className="plain">{comment.text}</p>
      </div>
      <Button guarded tone="quiet" icon={X} title="Remove this comment" onClick={remove} />
    </div>
  );
}
