import { useQuery } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import { type ReactNode, useState } from "react";
import { listAll } from "../../client/api.ts";
import { type Agent, AgentSpec, NewRevision, type Revision } from "../../wire/agents.ts";
import { Dependents } from "../automations/dependents.tsx";
import { api } from "../data/client.ts";
import { useCan } from "../data/me.ts";
import { queries } from "../data/queries.ts";
import { Callout } from "../ui/callout.tsx";
import { Dialog, FormDialog, Opener } from "../ui/dialog.tsx";
import { CodeField, SelectField, TextField } from "../ui/field.tsx";
import { formatDate, formatJson } from "../ui/format.ts";
import { blameName } from "../ui/mistakes.ts";
import { Listing, Row, Section } from "../ui/page.tsx";
import { RemoveButton } from "../ui/remove-button.tsx";
import { Loaded } from "../ui/states.tsx";
import { Time } from "../ui/time.tsx";
import { readJson } from "./read-json.ts";

const EXAMPLE: NewRevision = {
  launcher: "claude",
  permissionPolicy: { rules: [{ decision: "allow", kind: "read" }], expireAfterSeconds: null },
};

function publish(name: string, definition: string, ifLatest: number): Promise<Revision> {
  return api.createRevision({ ...readJson("definition", definition, NewRevision), name, ifLatest }).catch(blameName);
}

export function Agents(): ReactNode {
  const agents = useQuery(queries.agents);
  const dialog = (close: () => void): ReactNode => (
    <FormDialog
      title="New agent"
      verb="Create"
      submit={({ text }) => publish(text("name"), text("definition"), 0)}
      changes={queries.agents}
      onClose={close}
    >
      <TextField label="Name" name="name" placeholder="reviewer" required />
      <CodeField
        label="Definition"
        name="definition"
        rows={13}
        defaultValue={formatJson(EXAMPLE)}
        hint="Only the launcher is needed. The rest has defaults."
      />
    </FormDialog>
  );
  return (
    <Section
      title="Agents"
      about="A launcher with its approval rules, options and MCP servers. A change is a new revision, and a run keeps the one that it began with."
      action={
        useCan("admin") && (
          <Opener icon={Plus} opens={dialog}>
            New agent
          </Opener>
        )
      }
    >
      <Listing
        query={agents}
        what="agents"
        advice="Connect a computer, and each of its launchers becomes one."
        row={(agent) => <AgentRow key={agent.name} agent={agent} />}
      />
    </Section>
  );
}

function AgentRow({ agent }: { agent: Agent }): ReactNode {
  const { name, launcher, revision, updatedAt } = agent;
  const isOffered = useQuery(queries.computers).data?.some((it) => it.launchers.some(({ name }) => name === launcher));
  return (
    <Row
      name={name}
      detail={
        <>
          Runs {launcher} · revision {revision} · <Time at={updatedAt} />
        </>
      }
      problem={
        isOffered === false && (
          <Callout tone="warning">None of your computers has the launcher {launcher}, so it cannot be started.</Callout>
        )
      }
    >
      <Opener aria-label={`Revisions of ${name}`} opens={(close) => <Revisions agent={agent} onClose={close} />}>
        Revisions
      </Opener>
      {useCan("admin") && (
        <RemoveButton name={name} remove={() => api.deleteAgent({ name })} changes={queries.agents}>
          Its revisions and bindings go, so editors can no longer start it. Its runs go on.
          <Dependents on="agent" id={name} />
        </RemoveButton>
      )}
    </Row>
  );
}

function Revisions({ agent, onClose }: { agent: Agent; onClose(): void }): ReactNode {
  // What is being edited must not be replaced by a revision that somebody else publishes meanwhile.
  const [{ name, revision: latest }] = useState(agent);
  const mayPublish = useCan("admin");
  const revisions = useQuery({
    queryKey: ["revisions", name, latest],
    staleTime: "static",
    queryFn: () => listAll((page) => api.listRevisions({ name, ...page })),
  });
  const content = (
    <Loaded query={revisions} what="revisions">
      {(all) => <RevisionFields revisions={all} readOnly={!mayPublish} />}
    </Loaded>
  );
  if (!mayPublish)
    return (
      <Dialog title={name} onClose={onClose}>
        {content}
      </Dialog>
    );
  return (
    <FormDialog
      title={name}
      verb="Publish a revision"
      submit={({ text }) => publish(name, text("definition"), latest)}
      changes={queries.agents}
      onClose={onClose}
    >
      {content}
    </FormDialog>
  );
}

function RevisionFields({ revisions, readOnly }: { revisions: Revision[]; readOnly: boolean }): ReactNode {
  const [chosen, setChosen] = useState<number>();
  const shown = revisions.find(({ revision }) => revision === chosen) ?? revisions[0];
  const { launcher, permissionPolicy, config, mcpServerRefs, ...profiles } = AgentSpec.parse(shown);
  return (
    <>
      <SelectField label="Revision" value={shown?.revision} onChange={({ target }) => setChosen(Number(target.value))}>
        {revisions.map(({ revision, createdAt }) => (
          <option key={revision} value={revision}>
            {revision} · {formatDate(createdAt)}
          </option>
        ))}
      </SelectField>
      <CodeField
        key={shown?.revision}
        label="Definition"
        name="definition"
        rows={14}
        readOnly={readOnly}
        defaultValue={formatJson({ launcher, permissionPolicy, config, mcpServerRefs, ...profiles })}
        hint={
          <>
            A rule reads <code>{'{"decision": "allow", "command": "npm test*"}'}</code>. The first match decides.
          </>
        }
      />
    </>
  );
}
