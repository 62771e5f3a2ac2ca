import { MessageCircleQuestion, ShieldQuestion } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import { describeQuestion } from "../../domain/views/interactions.ts";
import type { PermissionOption } from "../../wire/content.ts";
import type { Answer, Interaction } from "../../wire/interactions.ts";
import { api, useAction } from "../data/client.ts";
import { useCan } from "../data/me.ts";
import { Button } from "../ui/button.tsx";
import { Problem } from "../ui/states.tsx";
import { Time } from "../ui/time.tsx";
import { noteAnswered } from "./pending.ts";
import { Proposal } from "./proposal.tsx";
import { QuestionForm } from "./question-form.tsx";
import "./interactions.css";

const ASKS = new Map([
  ["execute", "Run this command?"],
  ["edit", "Make this change?"],
  ["delete", "Delete this?"],
  ["move", "Move this?"],
  ["read", "Read this?"],
  ["fetch", "Fetch this?"],
]);

interface QuestionCardProps {
  interaction: Interaction;
  workdir?: string | null;
  /** Names the run that asks, on a screen that shows the questions of several. */
  source?: ReactNode;
  /** The person opened a notification about this question. */
  fromNotification?: boolean;
}

export function QuestionCard({ interaction, workdir, source, fromNotification }: QuestionCardProps): ReactNode {
  const { id, runId, kind, toolCall, options = [], schema = {}, expiresAt } = interaction;
  const card = useRef<HTMLElement>(null);
  const mayAnswer = useCan("interaction_respond");
  const { mutate, isPending, isSuccess, error } = useAction(async (answer: Answer) => {
    const answered = await api.respond({ id: runId, interactionId: id, ...answer });
    // The pressed button is about to be removed. Focus moves to the card, or the next Tab would start from the top.
    card.current?.parentElement?.focus({ preventScroll: true });
    noteAnswered(answered);
  });
  useEffect(() => {
    if (fromNotification) card.current?.focus();
  }, [fromNotification]);

  const busy = isPending || isSuccess;
  const isPermission = kind === "permission";
  return (
    <article
      ref={card}
      className="card question"
      tabIndex={-1}
      aria-label={describeQuestion(interaction).slice(0, 200)}
    >
      {source}
      <div className="stack">
        <h2>
          {isPermission ? <ShieldQuestion /> : <MessageCircleQuestion />}
          <span>
            {isPermission ? (ASKS.get(toolCall?.kind ?? "") ?? "Allow this?") : describeQuestion(interaction)}
          </span>
        </h2>
        {toolCall && <Proposal call={toolCall} workdir={workdir} />}
        <Problem error={error} />
        {!mayAnswer && <small>To answer, sign in with a token that has the scope interaction_respond.</small>}
        {mayAnswer && isPermission && <Options options={options} busy={busy} answer={mutate} />}
        {mayAnswer && !isPermission && (
          <QuestionForm schema={schema} message={interaction.message} busy={busy} answer={mutate} />
        )}
        {expiresAt && (
          <small>
            Without an answer, it is denied <Time at={expiresAt} />.
          </small>
        )}
      </div>
    </article>
  );
}

const ORDER = ["allow_once", "reject_once", "allow_always", "reject_always"];

/** Allow and deny keep their places, in whatever order an agent offers them. */
function Options(props: { options: PermissionOption[]; busy: boolean; answer(answer: Answer): void }): ReactNode {
  const rank = ({ kind }: PermissionOption): number => (ORDER.includes(kind) ? ORDER.indexOf(kind) : ORDER.length);
  return (
    <div className="answers">
      {props.options
        .toSorted((a, b) => rank(a) - rank(b))
        .map(({ optionId, name, kind }) => (
          <Button
            key={optionId}
            tone={kind === "allow_once" ? "primary" : undefined}
            busy={props.busy}
            // The second click of a double click is ignored, since the next question may have moved under the pointer.
            onClick={({ detail }) => detail < 2 && props.answer({ optionId })}
          >
            {name}
          </Button>
        ))}
    </div>
  );
}
