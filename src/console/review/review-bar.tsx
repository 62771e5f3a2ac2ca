import type { ReactNode } from "react";
import { navigate } from "wouter/use-browser-location";
import { plural } from "../../domain/plural.ts";
import { reviewPrompt } from "../../domain/views/review.ts";
import { api, useAction } from "../data/client.ts";
import { Button } from "../ui/button.tsx";
import { Dialog, Opener } from "../ui/dialog.tsx";
import { Problem } from "../ui/states.tsx";
import type { Review } from "./comments.ts";
import { CommentView } from "./reviewed-file.tsx";

export function ReviewBar({ id, review }: { id: string; review: Review }): ReactNode {
  const { comments, remove } = review;
  const send = useAction(async () => {
    const ids = comments.map((comment) => comment.id);
    // The key is made of the comments, so a second try after a lost answer sends nothing twice.
    await api.createTurn({ id, prompt: reviewPrompt(comments) }, { idempotencyKey: ids.join() });
    remove(ids);
    navigate(`/runs/${id}`, { replace: true });
  });
  if (comments.length === 0) return null;

  // A comment whose line has changed since is no longer beside it, and is found here.
  const list = (close: () => void): ReactNode => (
    <Dialog title="Your comments" onClose={close}>
      {comments.map((comment) => (
        <CommentView key={comment.id} comment={comment} remove={() => remove([comment.id])} />
      ))}
    </Dialog>
  );
  return (
    <footer className="review-bar stack">
      <Problem error={send.error} />
      <div className="actions">
        <Opener opens={list}>Read them</Opener>
        <Button guarded tone="primary" busy={send.isPending} onClick={() => send.mutate()}>
          Send {plural(comments.length, "comment")}
        </Button>
      </div>
    </footer>
  );
}
