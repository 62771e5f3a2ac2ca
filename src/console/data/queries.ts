import { queryOptions } from "@tanstack/react-query";
import { listAll } from "../../client/api.ts";
import { api } from "./client.ts";
import { fetchMe } from "./session.ts";

/** What seldom changes is not fetched again for every screen that names it. */
const SETTLED_MS = 30_000;

export const queries = {
  /** Null once the service has refused the cookie. */
  me: queryOptions({ queryKey: ["me"], queryFn: fetchMe, staleTime: Infinity }),
  pending: queryOptions({
    queryKey: ["pending"],
    queryFn: () => listAll((page) => api.listInteractions({ ...page, status: "pending" })),
  }),
  /** The key of every listing of runs begins with this one's. */
  runs: queryOptions({ queryKey: ["runs"], queryFn: () => api.listRuns({ limit: 12, sort: "activity" }) }),
  run: (id: string) => queryOptions({ queryKey: ["run", id], queryFn: () => api.getRun({ id }) }),
  /** The keys of all that is read from a run's directory begin with this one's. */
  diff: (id: string) => queryOptions({ queryKey: ["diff", id], queryFn: () => api.getDiff({ id }) }),
  turnDiff: (id: string, turnId: string) =>
    queryOptions({ queryKey: ["diff", id, "turn", turnId], queryFn: () => api.getDiff({ id, turnId }) }),
  trash: (id: string) => queryOptions({ queryKey: ["trash", id], queryFn: () => api.listTrash({ id }), gcTime: 0 }),
  workspace: (id: string) =>
    queryOptions({ queryKey: ["diff", id, "workspace"], queryFn: () => api.getWorkspace({ id }), gcTime: 0 }),
  files: (id: string, q: string) =>
    queryOptions({ queryKey: ["diff", id, "files", q], queryFn: ({ signal }) => api.findFiles({ id, q }, { signal }) }),
  file: (id: string, path: string) =>
    queryOptions({ queryKey: ["diff", id, "file", path], queryFn: () => api.getFile({ id, path }) }),
  computers: queryOptions({ queryKey: ["computers"], queryFn: () => listAll(api.listTargets), staleTime: SETTLED_MS }),
  folders: queryOptions({ queryKey: ["folders"], queryFn: () => listAll(api.listFolders), staleTime: SETTLED_MS }),
  agents: queryOptions({ queryKey: ["agents"], queryFn: () => listAll(api.listAgents) }),
  automations: queryOptions({ queryKey: ["automations"], queryFn: () => listAll(api.listAutomations) }),
  retention: queryOptions({ queryKey: ["retention"], queryFn: () => api.getRetention() }),
  bindings: queryOptions({ queryKey: ["bindings"], queryFn: () => listAll(api.listBindings) }),
  tokens: queryOptions({ queryKey: ["tokens"], queryFn: () => listAll(api.listTokens) }),
  /** Users are the names on tokens, so whatever refreshes those refreshes these. */
  users: queryOptions({ queryKey: ["tokens", "users"], queryFn: async () => (await api.listUsers()).items }),
  mcpServers: queryOptions({ queryKey: ["mcp-servers"], queryFn: () => listAll(api.listMcpServers) }),
  webhooks: queryOptions({ queryKey: ["webhooks"], queryFn: () => listAll(api.listWebhooks) }),
};
