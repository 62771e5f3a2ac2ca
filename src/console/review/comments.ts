import useLocalStorageState from "use-local-storage-state";
import type { ReviewComment } from "../../domain/views/review.ts";

export type DraftComment = ReviewComment & { id: string };

export interface Review {
  comments: DraftComment[];
  add(comment: ReviewComment): void;
  remove(ids: string[]): void;
}

/** The comments that have not been sent. They outlive the screen and the page. */
export function useReview(runId: string): Review {
  const [comments = [], store] = useLocalStorageState<DraftComment[]>(`draft review ${runId}`);
  return {
    comments,
    add(comment) {
      const id = crypto.getRandomValues(new Uint32Array(2)).join("-");
      store((all = []) => [...all, { ...comment, id }]);
    },
    remove: (ids) => store((all = []) => all.filter(({ id }) => !ids.includes(id))),
  };
}
