import { useQuery } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { automationProblem, describeWhen } from "../../domain/views/automations.ts";
import type { Automation } from "../../wire/automations.ts";
import { useCanStartRuns, useMe } from "../data/me.ts";
import { queries } from "../data/queries.ts";
import { RunTabs } from "../runs/run-tabs.tsx";
import { Callout } from "../ui/callout.tsx";
import { Opener } from "../ui/dialog.tsx";
import { formatDate } from "../ui/format.ts";
import { Listing, Page, Row } from "../ui/page.tsx";
import { AutomationForm } from "./automation-form.tsx";
import { StateTag } from "./state-tag.tsx";

export default function Automations(): ReactNode {
  const add = useCanStartRuns() && (
    <Opener tone="primary" icon={Plus} opens={(close) => <AutomationForm onClose={close} />}>
      New automation
    </Opener>
  );
  return (
    <Page title="Automations" actions={add} toolbar={<RunTabs />}>
      <Listing
        query={useQuery(queries.automations)}
        what="automations"
        advice="One starts a run each night, at a set time, or when a webhook arrives."
        row={(automation) => <AutomationRow key={automation.id} automation={automation} />}
      />
    </Page>
  );
}

function AutomationRow({ automation }: { automation: Automation }): ReactNode {
  const { id, name, when, run, user, nextAt, lastFiring, queued } = automation;
  const problem = automationProblem(automation);
  const facts = [
    run.agent,
    describeWhen(when),
    user !== useMe().user && `as ${user}`,
    nextAt && `next on ${formatDate(nextAt)}`,
    lastFiring?.outcome === "skipped" && "last firing skipped",
    queued > 0 && `${queued} queued`,
  ];
  return (
    <Row
      name={
        <>
          <Link href={`/automations/${id}`}>{name}</Link> <StateTag automation={automation} />
        </>
      }
      detail={facts.filter(Boolean).join(" · ")}
      problem={problem && <Callout tone="error">{problem}</Callout>}
    />
  );
}
