import { useQuery } from "@tanstack/react-query";
import { ChevronRight } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { listAll } from "../../client/api.ts";
import type { Interaction } from "../../wire/interactions.ts";
import { api } from "../data/client.ts";
import { queries } from "../data/queries.ts";
import { keyOf } from "../interactions/pending.ts";
import { QuestionCard } from "../interactions/question-card.tsx";
import { describeLocation, useLocationNames } from "../runs/location.ts";
import { titleOf } from "../runs/status.tsx";
import { Loaded } from "../ui/states.tsx";
import { Time } from "../ui/time.tsx";

export function InboxCard({ listed }: { listed: Interaction }): ReactNode {
  const run = useQuery(queries.run(listed.runId)).data;
  const namesOf = useLocationNames();
  const source = (
    <Link className="question-source" href={`/runs/${listed.runId}`}>
      <span className="clip">{run ? titleOf(run) : "Open the run"}</span>
      <small className="clip">{run && describeLocation(run, namesOf(run))}</small>
      <small>
        <Time at={listed.createdAt} />
      </small>
      <ChevronRight />
    </Link>
  );
  const card = (interaction: Interaction): ReactNode => (
    <QuestionCard interaction={interaction} workdir={run?.workdir} source={source} />
  );
  return listed.abridged ? <Unabridged listed={listed}>{card}</Unabridged> : card(listed);
}

/** Fetches the whole of a question that the listing shortened, so that nobody approves what they have not seen. */
function Unabridged({ listed, children }: { listed: Interaction; children(whole: Interaction): ReactNode }): ReactNode {
  const pending = useQuery({
    queryKey: ["unabridged", keyOf(listed)],
    queryFn: () => listAll((page) => api.listRunInteractions({ id: listed.runId, status: "pending", ...page })),
    staleTime: Infinity,
  });
  return (
    <Loaded query={pending} what="a large request">
      {(all) => {
        const whole = all.find(({ id }) => id === listed.id);
        return whole && children(whole);
      }}
    </Loaded>
  );
}
