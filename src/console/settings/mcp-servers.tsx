import { useQuery } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import type { ReactNode } from "react";
import { type McpServer, NewMcpServer } from "../../wire/integrations.ts";
import { api } from "../data/client.ts";
import { queries } from "../data/queries.ts";
import { FormDialog, Opener } from "../ui/dialog.tsx";
import { CodeField, TextField } from "../ui/field.tsx";
import type { FormFields } from "../ui/form.tsx";
import { formatJson, plural } from "../ui/format.ts";
import { Listing, Row, Section } from "../ui/page.tsx";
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
        row={(server) => (
          <Row
            key={server.name}
            name={server.name}
            detail={`${server.url} · ${plural(server.toolCatalog.length, "tool")} · revision ${server.revision}`}
          >
            <Opener aria-label={`Revise ${server.name}`} opens={(close) => <Publish latest={server} onClose={close} />}>
              Revise
            </Opener>
          </Row>
        )}
      />
    </Section>
  );
}

function readHeaders(text: string): Record<string, string> {
  const lines = text.split("\n").filter((line) => line.trim());
  const entries = lines.map((line, index) => {
    const colon = line.indexOf(":");
    if (colon < 0) throw new Error(`Header ${index + 1} has no colon. Write it as Name: value.`);
    return [line.slice(0, colon).trim(), line.slice(colon + 1).trim()];
  });
  return Object.fromEntries(entries);
}

async function publish({ text }: FormFields): Promise<McpServer> {
  return api.createMcpServerRevision({
    name: text("name"),
    url: text("url"),
    headers: readHeaders(text("headers")),
    toolCatalog: readJson("The list of tools", text("tools"), NewMcpServer.shape.toolCatalog),
  });
}

function Publish({ latest, onClose }: { latest?: McpServer; onClose(): void }): ReactNode {
  return (
    <FormDialog
      title={latest ? `Revise ${latest.name}` : "Add an MCP server"}
      verb={latest ? "Publish a revision" : "Add"}
      submit={publish}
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
