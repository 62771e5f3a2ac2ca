import type { PromptBlock } from "../../wire/content.ts";
import type { DataOf } from "../../wire/events.ts";
import { BRIEFING_URI, Briefing } from "../../wire/forks.ts";
import type { Launch } from "../../wire/link.ts";
import type { FetchFromRun } from "../link/fetches.ts";
import type { OpenWorkspace } from "./services.ts";

type Context = DataOf<"attempt.started">["context"];

export function contextOf({ hasHistory }: Launch, resumed: boolean): Context {
  if (resumed) return "resumed";
  return hasHistory ? "briefed" : "new";
}

/** What an agent must be told with its first prompt. It is a resource, and so is not taken for the user's words. */
export async function prefaceFor(
  context: Context,
  launch: Launch,
  workspace: OpenWorkspace,
  fetch: FetchFromRun,
): Promise<PromptBlock | undefined> {
  const place = `The working directory is ${workspace.description.workdir}. Use it in place of any that the conversation has named.`;
  const block = (...paragraphs: string[]): PromptBlock => ({
    type: "resource",
    resource: { uri: BRIEFING_URI, mimeType: "text/plain", text: paragraphs.join("\n\n") },
  });
  if (context === "briefed") {
    const { summary, history } = await fetch("briefing", Briefing);
    return block(summary, `The whole history is in the file ${await workspace.saveNote("history.md", history)}`, place);
  }
  const hasMoved = launch.anchor && launch.worktree;
  return hasMoved ? block("This is a note from Runhold: the conversation has been forked.", place) : undefined;
}
