import { useQuery } from "@tanstack/react-query";
import { ChevronRight, CloudOff } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Interaction } from "../../wire/interactions.ts";
import { api } from "../data/client.ts";
import { useComputerOf } from "../data/me.ts";
import { queries } from "../data/queries.ts";
import { keyOf } from "../interactions/pending.ts";
import { QuestionCard } from "../interactions/question-card.tsx";
import { describeLocation, useLocationNames } from "../runs/location.ts";
import { titleOf } from "../runs/status.tsx";
import { Callout } from "../ui/callout.tsx";
import { Loaded } from "../ui/states.tsx";
import { Time } from "../ui/time.tsx";

export function InboxCard({ listed, isWaiting }: { listed: Interaction; isWaiting: boolean }): ReactNode {
  const run = useQuery(queries.run(listed.runId)).data;
  const computer = useComputerOf(run);
  const namesOf = useLocationNames();
  // The whole of a question that the listing shortened is fetched, so that nobody approves what they have not seen.
  const whole = useQuery({
    queryKey: ["unabridged", keyOf(listed)],
    queryFn: () => api.getInteraction({ id: listed.runId, interactionId: listed.id }),
    staleTime: Infinity,
    enabled: listed.abridged === true,
  });
  const source = (
    <>
      <Link className="question-source" href={`/runs/${listed.runId}`}>
        <span className="clip">{run ? titleOf(run) : "Open the run"}</span>
        <small className="clip">{run && describeLocation(run, namesOf(run))}</small>
        <small>
          <Time at={listed.createdAt} />
        </small>
        <ChevronRight />
      </Link>
      {computer?.online === false && (
        <Callout tone="warning" icon={CloudOff}>
          {computer.name} is offline. An answer takes effect only if its agent is still waiting when it is back.
        </Callout>
      )}
    </>
  );
  return (
    <Loaded query={listed.abridged ? whole : { ...whole, data: listed }} what="a large request">
      {(interaction) => <QuestionCard {...{ interaction, isWaiting, run, source }} />}
    </Loaded>
  );
}
