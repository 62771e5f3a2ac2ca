import { agentsUsing } from "../../db/agents.ts";
import { now } from "../../db/database.ts";
import { deleteMcpServer, findTools, insertMcpServer, listMcpServers, listTools, saveTool } from "../../db/mcp.ts";
import { checkLatest } from "../../domain/revisions.ts";
import { newId } from "../../service/ids.ts";
import { RunholdError, unwrap } from "../../wire/errors.ts";
import type { CatalogTool } from "../../wire/integrations.ts";
import { handlersFor } from "../operation.ts";
import { namedIn } from "./agents.ts";

export const mcpServerHandlers = handlersFor({
  async createMcpServerRevision({ platform, params, body: { ifLatest, ...body } }) {
    const { name } = namedIn(params);
    if (ifLatest !== undefined) {
      const [latest] = (await listMcpServers(platform.db, { limit: 1 }, name)).items;
      unwrap(checkLatest(`MCP server "${name}"`, ifLatest, latest?.revision));
    }
    const tools = await findTools(
      platform.db,
      body.toolCatalog.flatMap((entry) => ("toolRef" in entry ? entry.toolRef : [])),
    );
    // Copied, so that the revision stays as it is when a tool is described anew.
    const toolCatalog = body.toolCatalog.map((entry): CatalogTool => {
      if (!("toolRef" in entry)) return entry;
      const tool = tools.find(({ id, name }) => id === entry.toolRef || name === entry.toolRef);
      if (!tool)
        throw new RunholdError("invalid_request", `There is no tool "${entry.toolRef}". Add it at /v1/tools first.`);
      return { name: tool.name, description: tool.description, inputSchema: tool.inputSchema };
    });
    return insertMcpServer(platform.db, { ...body, name, toolCatalog });
  },

  async deleteMcpServer({ platform, params }) {
    const { name } = namedIn(params);
    const agents = (await agentsUsing(platform.db, name)).join(", ");
    if (agents)
      throw new RunholdError(
        "in_use",
        `MCP server "${name}" is used by: ${agents}. Take it out of their mcpServerRefs first.`,
      );
    if (await deleteMcpServer(platform.db, name)) return;
    throw new RunholdError("not_found", `There is no MCP server "${name}". List them at /v1/mcp-servers.`);
  },

  listMcpServers({ platform, query }) {
    return listMcpServers(platform.db, query);
  },

  listMcpServerRevisions({ platform, params, query }) {
    return listMcpServers(platform.db, query, namedIn(params).name);
  },

  createTool({ platform, body }) {
    return saveTool(platform.db, { id: newId("tool"), ...body, createdAt: now() });
  },

  listTools({ platform, query }) {
    return listTools(platform.db, query);
  },
});
