import { ArrowDown } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useSearchParams } from "wouter";
import type { Run } from "../../wire/runs.ts";
import { useAction } from "../data/client.ts";
import { QuestionCard } from "../interactions/question-card.tsx";
import { Button } from "../ui/button.tsx";
import { Problem } from "../ui/states.tsx";
import { Activity } from "./activity.tsx";
import type { Conversation, Entry } from "./entries.ts";
import { EntryView } from "./entry.tsx";
import { useReadingPosition } from "./reading-position.ts";
import { RunFooter } from "./run-footer.tsx";
import "./conversation.css";

/** The page holds this many entries while it follows, and this many more for each step back. */
const PAGE_ENTRIES = 60;

interface ConversationProps {
  run: Run;
  conversation: Conversation;
  /** Absent once the log's first event is loaded. */
  loadEarlier?(): Promise<void>;
}

export function ConversationView({ run, conversation, loadEarlier }: ConversationProps): ReactNode {
  const { entries, pending, waiting } = conversation;
  const { scroller, following, follow } = useReadingPosition();
  const { shown, showMore } = useShown(entries, following);
  const fromNotification = useSearchParams()[0].get("interaction");
  const earlier = useAction(async () => {
    if (shown.length === entries.length) await loadEarlier?.();
    showMore();
  });

  // A call that waits for approval is shown once, as the question.
  const asked = new Set(pending.map(({ toolCall }) => toolCall?.toolCallId));
  const isAsked = (entry: Entry): boolean =>
    "item" in entry && entry.item.type === "tool_call" && asked.has(entry.item.toolCall.toolCallId);
  return (
    <>
      <div className="conversation">
        <section ref={scroller} className="scroller" tabIndex={0} aria-label="Conversation">
          <div className="column entries">
            {(loadEarlier || shown.length < entries.length) && (
              <Button busy={earlier.isPending} onClick={() => earlier.mutate()}>
                Show earlier
              </Button>
            )}
            <Problem error={earlier.error} />
            {entries.length + waiting.length === 0 && !loadEarlier && (
              <p className="placeholder">Nothing has been said yet. Send the first prompt below.</p>
            )}
            {shown.map((entry) => !isAsked(entry) && <EntryView key={entry.id} {...entry} workdir={run.workdir} />)}
            <div className="questions" tabIndex={-1}>
              {pending.map((interaction) => (
                <QuestionCard
                  key={interaction.id}
                  interaction={interaction}
                  workdir={run.workdir}
                  fromNotification={interaction.id === fromNotification}
                />
              ))}
            </div>
            <Activity run={run} conversation={conversation} />
          </div>
        </section>
        {!following && (
          <Button icon={ArrowDown} tone={pending.length > 0 ? "primary" : undefined} onClick={follow}>
            {pending.length > 0 ? "Needs you" : "Latest"}
          </Button>
        )}
      </div>
      <RunFooter run={run} conversation={conversation} onSent={follow} />
    </>
  );
}

/** Old entries leave the page only while it follows the end, so that nothing moves under a reader. */
function useShown(entries: Entry[], following: boolean): { shown: Entry[]; showMore(): void } {
  const [first, setFirst] = useState<{ id?: string; before: number }>();
  const start = first ? entries.findIndex(({ id }) => id === first.id) - first.before : entries.length - PAGE_ENTRIES;
  const shown = entries.slice(Math.max(0, start));
  // A long turn's opening is shown above its latest part, and moves up when an earlier part is loaded. An item stays.
  const id = shown.find((entry) => "item" in entry)?.id;
  const above = Math.max(
    0,
    shown.findIndex((entry) => entry.id === id),
  );
  const [wasFollowing, setWasFollowing] = useState(following);
  if (following !== wasFollowing) {
    setWasFollowing(following);
    if (following) setFirst(undefined);
    else setFirst(first ?? { id, before: above });
  }
  return { shown, showMore: () => setFirst({ id, before: above + PAGE_ENTRIES }) };
}
