import { useQuery } from "@tanstack/react-query";
import { InboxIcon, Laptop } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { plural } from "../../domain/plural.ts";
import { api } from "../data/client.ts";
import { useCan, useCanStartRuns } from "../data/me.ts";
import { queries } from "../data/queries.ts";
import { useShownQuestions } from "../interactions/answering.ts";
import { keyOf, useAnswered, usePending } from "../interactions/pending.ts";
import { Verdict } from "../interactions/verdict.tsx";
import { Page, Section } from "../ui/page.tsx";
import { Empty, Loaded, NextStep } from "../ui/states.tsx";

import { InboxCard } from "./inbox-card.tsx";
import { StoppedAutomations } from "./stopped-automations.tsx";
import "./inbox.css";

const CARDS_SHOWN = 20;
const ANSWERS_SHOWN = 6;

export function Inbox(): ReactNode {
  const pending = usePending();
  const shown = useShownQuestions(pending.data?.slice(0, CARDS_SHOWN) ?? []);
  const waiting = new Set(pending.data?.map(keyOf));
  return (
    <Page title="Inbox">
      <Loaded query={pending} what="your inbox">
        {({ length }) => (
          <>
            <div className="questions" tabIndex={-1}>
              {shown.map((interaction) => (
                <InboxCard key={keyOf(interaction)} listed={interaction} isWaiting={waiting.has(keyOf(interaction))} />
              ))}
              {shown.length === 0 && <NothingWaits />}
            </div>
            <p className={length > CARDS_SHOWN ? "placeholder" : "unseen"} role="status">
              {plural(length, "question")} in all. {length > CARDS_SHOWN && "Answer these to see the rest."}
            </p>
            <StoppedAutomations />
            <RecentAnswers />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function NothingWaits(): ReactNode {
  const isFirstVisit = useQuery(queries.computers).data?.length === 0;
  const connect = useCan("workspace_write") && <NextStep href="/computers">Connect a computer</NextStep>;
  const start = useCanStartRuns() && <NextStep href="/new">Start a run</NextStep>;
  return isFirstVisit && connect ? (
    <Empty icon={Laptop} title="Welcome to Runhold" action={connect}>
      Agents run on your own computers. Connect one, and whatever they ask you will wait here.
    </Empty>
  ) : (
    <Empty icon={InboxIcon} title="Nothing waits for you" action={start}>
      Approvals and questions from every run land here. To hear of them, turn on{" "}
      <Link href="/settings">notifications</Link>.
    </Empty>
  );
}

function RecentAnswers(): ReactNode {
  const indexed = useQuery({
    queryKey: ["resolved"],
    queryFn: () => api.listInteractions({ status: "resolved", limit: 20 }),
  });
  const known = new Map([...(indexed.data?.items ?? []), ...useAnswered()].map((it) => [keyOf(it), it]));
  const answers = [...known.values()]
    .filter(({ by }) => by?.via !== "policy")
    .sort((a, b) => (b.resolvedAt ?? "").localeCompare(a.resolvedAt ?? ""))
    .slice(0, ANSWERS_SHOWN);
  if (answers.length === 0) return null;
  return (
    <Section title="Recently answered">
      <ul className="recent-answers">
        {answers.map((interaction) => (
          <li key={keyOf(interaction)}>
            <Link href={`/runs/${interaction.runId}`}>
              <Verdict interaction={interaction} />
            </Link>
          </li>
        ))}
      </ul>
    </Section>
  );
}
