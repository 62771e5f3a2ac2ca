import { useQuery } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import { type ReactNode, useState } from "react";
import { plural } from "../../domain/plural.ts";
import type { Agent } from "../../wire/agents.ts";
import { type McpServer, NewMcpServer } from "../../wire/integrations.ts";
import { api, useAction } from "../data/client.ts";
import { queries } from "../data/queries.ts";
import { Button } from "../ui/button.tsx";
import { Callout } from "../ui/callout.tsx";
import { FormDialog, Opener } from "../ui/dialog.tsx";
import { CodeField, TextField } from "../ui/field.tsx";
import type { FormFields } from "../ui/form.tsx";
import { formatJson } from "../ui/format.ts";
import { blameName, FieldError } from "../ui/mistakes.ts";
import { Listing, Row, Section } from "../ui/page.tsx";
import { RemoveButton } from "../ui/remove-button.tsx";
import { Problem } from "../ui/states.tsx";
import { readJson } from "./read-json.ts";

export function McpServers(): ReactNode {
  const servers = useQuery(queries.mcpServers);
  return (
    <Section
      title="MCP servers"
      about={
        <>
          Runhold relays an agent's calls, so a server's headers never reach a computer. An agent names its servers in{" "}
          <code>mcpServerRefs</code>.
        </>
      }
      action={
        <Opener icon={Plus} opens={(close) => <Publish onClose={close} />}>
          Add server
        </Opener>
      }
    >
      <Listing
        query={servers}
        what="MCP servers"
        advice="Add one to give agents its tools."
        row={(server) => <ServerRow key={server.name} server={server} />}
      />
    </Section>
  );
}

function ServerRow({ server }: { server: McpServer }): ReactNode {
  const { name, url, toolCatalog, revision } = server;
  const users = useQuery(queries.agents).data?.filter((it) => it.mcpServerRefs.some((ref) => ref.name === name)) ?? [];
  const behind = users.filter((it) => it.mcpServerRefs.some((ref) => ref.name === name && ref.revision < revision));
  const update = useAction(() => Promise.all(behind.map((agent) => moveTo(server, agent))), queries.agents);
  const names = (agents: Agent[]): string => agents.map((agent) => agent.name).join(", ");
  const updateButton = (
    <Button guarded busy={update.isPending} onClick={() => update.mutate()}>
      Update {behind.length === 1 ? "it" : "them"}
    </Button>
  );
  const problem = behind.length > 0 && (
    <>
      <Callout tone="warning" action={updateButton}>
        Still on an earlier revision, with its old address and headers: {names(behind)}. Runs that are open keep theirs.
      </Callout>
      <Problem error={update.error} />
    </>
  );
  const facts = [
    url,
    plural(toolCatalog.length, "tool"),
    `revision ${revision}`,
    users[0] && `used by ${names(users)}`,
  ];
  return (
    <Row name={name} detail={facts.filter(Boolean).join(" · ")} problem={problem}>
      <Opener aria-label={`Revise ${name}`} opens={(close) => <Publish server={server} onClose={close} />}>
        Revise
      </Opener>
      <RemoveButton name={name} remove={() => api.deleteMcpServer({ name })} changes={queries.mcpServers}>
        Every revision is erased with its headers, and open runs lose its tools.
      </RemoveButton>
    </Row>
  );
}

/** Publishes an agent's next revision, which differs only in naming this revision of the server. */
async function moveTo(server: McpServer, { name, revision }: Agent): Promise<unknown> {
  const spec = await api.getRevision({ name, revision: String(revision) });
  const mcpServerRefs = spec.mcpServerRefs.map((ref) =>
    ref.name === server.name ? { ...ref, revision: server.revision } : ref,
  );
  return api.createRevision({ ...spec, name, mcpServerRefs, ifLatest: revision });
}

function readHeaders(text: string): Record<string, string> {
  const lines = text.split("\n").filter((line) => line.trim());
  const entries = lines.map((line, index) => {
    const colon = line.indexOf(":");
    if (colon < 0) throw new FieldError("headers", `line ${index + 1} has no colon. Write it as Name: value.`);
    return [line.slice(0, colon).trim(), line.slice(colon + 1).trim()];
  });
  return Object.fromEntries(entries);
}

async function publish({ text }: FormFields, ifLatest = 0): Promise<McpServer> {
  return api
    .createMcpServerRevision({
      name: text("name"),
      url: text("url"),
      headers: readHeaders(text("headers")),
      toolCatalog: readJson("tools", text("tools"), NewMcpServer.shape.toolCatalog),
      ifLatest,
    })
    .catch(blameName);
}

function Publish({ server, onClose }: { server?: McpServer; onClose(): void }): ReactNode {
  const [latest] = useState(server);
  return (
    <FormDialog
      title={latest ? `Revise ${latest.name}` : "Add an MCP server"}
      verb={latest ? "Publish a revision" : "Add"}
      submit={(fields) => publish(fields, latest?.revision)}
      changes={queries.mcpServers}
      onClose={onClose}
    >
      <TextField
        label="Name"
        name="name"
        placeholder="docs"
        defaultValue={latest?.name}
        readOnly={Boolean(latest)}
        required
      />
      <TextField
        label="URL"
        name="url"
        type="url"
        placeholder="https://example.com/mcp"
        defaultValue={latest?.url}
        required
      />
      <CodeField
        label="Headers"
        name="headers"
        rows={2}
        placeholder="Authorization: Bearer …"
        hint="One to a line. They are never shown again, so each revision needs them anew."
      />
      <CodeField
        label="Tools"
        name="tools"
        rows={5}
        placeholder={'[{ "name": "search" }]'}
        defaultValue={latest && formatJson(latest.toolCatalog)}
        hint="Agents can call only these."
        required
      />
    </FormDialog>
  );
}
