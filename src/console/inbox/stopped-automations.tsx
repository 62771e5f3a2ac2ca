import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { automationState } from "../../domain/views/automations.ts";
import { useMe } from "../data/me.ts";
import { queries } from "../data/queries.ts";
import { Callout } from "../ui/callout.tsx";
import { Row, Rows, Section } from "../ui/page.tsx";

/** An automation whose firing failed starts nothing more until its owner resumes it. */
export function StoppedAutomations(): ReactNode {
  const { user } = useMe();
  const stopped = useQuery(queries.automations).data?.filter(
    (automation) => automation.user === user && automationState(automation) === "stopped",
  );
  if (!stopped?.length) return null;
  return (
    <Section title="Stopped automations">
      <Rows>
        {stopped.map(({ id, name, lastFiring }) => (
          <Row
            key={id}
            name={<Link href={`/automations/${id}`}>{name}</Link>}
            problem={<Callout tone="error">{lastFiring?.reason}</Callout>}
          />
        ))}
      </Rows>
    </Section>
  );
}
