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
  diff: (id: string) => queryOptions({ queryKey: ["diff", id], queryFn: () => api.getDiff({ id }) }),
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
