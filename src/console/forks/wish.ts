import type { PromptBlock } from "../../wire/content.ts";

export const FORK_VERBS = { again: "Try again", edit: "Edit", branch: "Branch" };

/** `again` and `edit` begin from the start of the turn, and `branch` from its end. */
export interface ForkWish {
  kind: keyof typeof FORK_VERBS;
  turnId: string;
  prompt: PromptBlock[];
}
