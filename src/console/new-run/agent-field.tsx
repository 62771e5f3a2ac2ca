import type { ComponentProps, ReactNode } from "react";
import { SelectField } from "../ui/field.tsx";
import type { OfferedAgent } from "./offered-agents.ts";

export function AgentField({ agents, ...select }: { agents: OfferedAgent[] } & ComponentProps<"select">): ReactNode {
  return (
    <SelectField label="Agent" {...select}>
      {agents.map(({ name, label, obstacle }) => (
        <option key={name} value={name} disabled={obstacle !== undefined}>
          {label}
        </option>
      ))}
    </SelectField>
  );
}
