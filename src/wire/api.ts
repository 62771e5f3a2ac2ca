/** Every HTTP operation, once. The Worker's routes, the OpenAPI document and the typed client all come from here. */
import type * as z from "zod";
import { Health, IssuedToken, Me, NewToken, type Scope, SignIn, SignInLink, Token, User } from "./access.ts";
import { Agent, Binding, NewBinding, NewRevision, Revision } from "./agents.ts";
import { Automation, AutomationChange, Dependency, DependentAutomation, Firing, NewAutomation } from "./automations.ts";
import * as backup from "./backup.ts";
import type { Topic } from "./changes.ts";
import { PageQuery, pageOf } from "./common.ts";
import * as computers from "./computers.ts";
import { AgentSessions, SessionQuery } from "./forks.ts";
import { TurnHeading, TurnPage, TurnQuery } from "./history.ts";
import * as integrations from "./integrations.ts";
import { Answer, Interaction, InteractionQuery, RunInteractionQuery } from "./interactions.ts";
import { limits } from "./limits.ts";
import { Retention, RetentionPreview, RetentionQuery, Storage } from "./retention.ts";
import * as runs from "./runs.ts";
import { SearchPage, SearchQuery } from "./search.ts";
import { UsageQuery, UsageReport } from "./spending.ts";
import * as trash from "./trash.ts";
import * as workspaces from "./workspaces.ts";

export interface Operation {
  /** The method and the path, with `{name}` for a parameter. */
  route: `${"GET" | "POST" | "PUT" | "PATCH" | "DELETE"} /${string}`;
  summary: string;
  /** A scope, any person's token, a computer's token, or nothing. */
  needs: Scope | "user" | "computer" | "nothing";
  query?: z.ZodObject;
  body?: z.ZodType;
  /** Absent where the answer is 204. */
  response?: z.ZodType;
  /** The answer is a document of one of these types, and not JSON. */
  document?: string[];
  /** The most that its body may have, where that is not `limits.smallRequestBytes`. */
  bodyBytes?: number;
  /** Its body is a document of this type, and not JSON. */
  upload?: string;
  /** It takes more processor time than a Worker has, whatever its body. */
  heavy?: true;
  /** The answer is 201, and an `Idempotency-Key` header makes the request safe to repeat. */
  creates?: true;
  /** The run's log remembers that key for good. Any other is remembered for a day. */
  keyedInLog?: true;
  /** It is no GET, and yet sending it twice does no more than sending it once. */
  repeatable?: true;
  /** It waits for a computer, and so may take minutes. */
  slow?: true;
  /** The listing that it changes. A run announces its own changes. */
  changes?: Topic;
}

type ParamNames<Route> = Route extends `${string}{${infer Name}}${infer Rest}` ? Name | ParamNames<Rest> : never;
export type ParamsOf<Op extends Operation> = Record<ParamNames<Op["route"]>, string>;

export function splitRoute({ route }: Operation): { method: string; path: string } {
  const [method = "", path = ""] = route.split(" ");
  return { method, path };
}

/** A definition's limit is on its compact JSON, and a request may spell it out with more room. */
const DEFINITION = 2 * limits.definitionBytes;

// biome-ignore format: a table reads best with a row to an operation
export const api = {
  health: { route: "GET /healthz", summary: "Check that the service is up", needs: "nothing", response: Health },

  me: { route: "GET /v1/me", summary: "Show whose token this is", needs: "user", response: Me },
  createToken: { route: "POST /v1/tokens", summary: "Issue a token", needs: "admin", body: NewToken, response: IssuedToken, creates: true, changes: "tokens" },
  listTokens: { route: "GET /v1/tokens", summary: "List tokens", needs: "admin", query: PageQuery, response: pageOf(Token) },
  deleteToken: { route: "DELETE /v1/tokens/{id}", summary: "Revoke a token, and all that it signed in", needs: "admin", changes: "tokens" },
  listUsers: { route: "GET /v1/users", summary: "List users", needs: "admin", response: pageOf(User) },
  deleteUser: { route: "DELETE /v1/users/{name}", summary: "Remove a user, with their tokens, computers, codes and shares", needs: "admin", changes: "users" },
  createSignInLink: { route: "POST /v1/sign-in-links", summary: "Make a link that signs one browser in as the caller", needs: "user", response: SignInLink, creates: true },
  signIn: { route: "POST /v1/sign-in", summary: "Trade a sign-in link's code for a cookie", needs: "nothing", body: SignIn, response: Me, changes: "tokens" },
  signOut: { route: "POST /v1/sign-out", summary: "Revoke this browser's token and clear its cookie", needs: "user", changes: "tokens" },

  createTarget: { route: "POST /v1/targets", summary: "Add a computer, and get the command that pairs it", needs: "workspace_write", body: computers.NewComputer, response: computers.PairingComputer, creates: true, changes: "targets" },
  listTargets: { route: "GET /v1/targets", summary: "List the computers that you own or share", needs: "user", query: PageQuery, response: pageOf(computers.Computer) },
  getTarget: { route: "GET /v1/targets/{id}", summary: "Read a computer", needs: "user", response: computers.Computer },
  updateTarget: { route: "PATCH /v1/targets/{id}", summary: "Rename or share a computer, or make it the primary", needs: "workspace_write", body: computers.ComputerChange, response: computers.Computer, changes: "targets" },
  choosePrimary: { route: "POST /v1/targets/{id}/primary", summary: "Make a computer your own primary, even one that is shared with you", needs: "workspace_write", response: computers.Computer, repeatable: true, changes: "targets" },
  deleteTarget: { route: "DELETE /v1/targets/{id}", summary: "Remove a computer, and close its runs", needs: "workspace_write", changes: "targets" },
  createPairing: { route: "POST /v1/targets/{id}/pairing", summary: "Get a new pairing command, whose use revokes the old token", needs: "workspace_write", response: computers.PairingComputer, creates: true },
  listDirectories: { route: "GET /v1/targets/{id}/directories", summary: "List a computer's roots, or a directory under one", needs: "run_read", query: computers.DirectoryQuery, response: computers.DirectoryListing, slow: true },
  listSessions: { route: "GET /v1/targets/{id}/sessions", summary: "List an agent's own conversations on your computer", needs: "run_read", query: SessionQuery, response: AgentSessions, slow: true },
  listWorktrees: { route: "GET /v1/targets/{id}/worktrees", summary: "List the worktrees on your computer, with their sizes", needs: "run_read", response: pageOf(workspaces.Worktree), slow: true },
  pruneWorktrees: { route: "POST /v1/targets/{id}/worktrees/prune", summary: "Remove the worktrees of closed and deleted runs", needs: "workspace_write", body: workspaces.PruneRequest, response: workspaces.Pruned, slow: true },
  listTrash: { route: "GET /v1/targets/{id}/trash", summary: "List the copies of what Runhold replaced or removed on your computer", needs: "run_read", response: pageOf(trash.TrashItem), slow: true },
  restoreFromTrash: { route: "POST /v1/targets/{id}/trash/{itemId}/restore", summary: "Put an item of the trash back where it was", needs: "workspace_write", response: trash.RestoredFromTrash, slow: true },
  emptyTrash: { route: "POST /v1/targets/{id}/trash/empty", summary: "Delete all that is in your computer's trash, for good", needs: "workspace_write", response: pageOf(trash.TrashItem), slow: true },
  pair: { route: "POST /v1/pair", summary: "Trade a pairing code for a computer's token", needs: "nothing", body: computers.PairRequest, response: computers.Paired, changes: "targets" },
  checkLink: { route: "GET /v1/link/check", summary: "Show which computer a token belongs to", needs: "computer", response: computers.LinkCheck },

  createFolder: { route: "POST /v1/folders", summary: "Save a computer and a path under a name", needs: "workspace_write", body: computers.NewFolder, response: computers.Folder, creates: true, changes: "folders" },
  listFolders: { route: "GET /v1/folders", summary: "List folders", needs: "workspace_read", query: PageQuery, response: pageOf(computers.Folder) },
  deleteFolder: { route: "DELETE /v1/folders/{id}", summary: "Forget a folder, and leave its files", needs: "workspace_write", changes: "folders" },

  listAgents: { route: "GET /v1/agents", summary: "List agents", needs: "user", query: PageQuery, response: pageOf(Agent) },
  createRevision: { route: "POST /v1/agents/{name}/revisions", summary: "Publish an agent's next revision", needs: "admin", body: NewRevision, bodyBytes: DEFINITION, response: Revision, creates: true, changes: "agents" },
  listRevisions: { route: "GET /v1/agents/{name}/revisions", summary: "List an agent's revisions", needs: "user", query: PageQuery, response: pageOf(Revision) },
  getRevision: { route: "GET /v1/agents/{name}/revisions/{revision}", summary: "Read a revision", needs: "user", response: Revision },
  deleteAgent: { route: "DELETE /v1/agents/{name}", summary: "Remove an agent and its bindings; its runs go on", needs: "admin", changes: "agents" },
  createBinding: { route: "POST /v1/bindings", summary: "Offer an agent at an ACP endpoint", needs: "admin", body: NewBinding, response: Binding, creates: true, changes: "bindings" },
  listBindings: { route: "GET /v1/bindings", summary: "List bindings", needs: "user", query: PageQuery, response: pageOf(Binding) },
  deleteBinding: { route: "DELETE /v1/bindings/{name}", summary: "Remove a binding", needs: "admin", changes: "bindings" },

  createMcpServerRevision: { route: "POST /v1/mcp-servers/{name}/revisions", summary: "Publish an MCP server's next revision", needs: "admin", body: integrations.NewMcpServer, bodyBytes: DEFINITION, response: integrations.McpServer, creates: true, changes: "mcp-servers" },
  listMcpServers: { route: "GET /v1/mcp-servers", summary: "List MCP servers at their latest revision", needs: "admin", query: PageQuery, response: pageOf(integrations.McpServer) },
  listMcpServerRevisions: { route: "GET /v1/mcp-servers/{name}/revisions", summary: "List an MCP server's revisions", needs: "admin", query: PageQuery, response: pageOf(integrations.McpServer) },
  deleteMcpServer: { route: "DELETE /v1/mcp-servers/{name}", summary: "Remove an MCP server, and erase its headers", needs: "admin", changes: "mcp-servers" },
  createTool: { route: "POST /v1/tools", summary: "Describe a tool for catalogues to refer to", needs: "admin", body: integrations.NewTool, bodyBytes: DEFINITION, response: integrations.Tool, creates: true },
  listTools: { route: "GET /v1/tools", summary: "List tools", needs: "admin", query: PageQuery, response: pageOf(integrations.Tool) },

  createRuntime: { route: "POST /v1/runtimes", summary: "Start an agent ahead of its run, and get its options", needs: "run_write", body: runs.NewRuntime, response: runs.PrewarmedRuntime, creates: true, slow: true },
  getPrewarmed: { route: "GET /v1/runtimes/{id}", summary: "Read the options and commands of an agent that waits for its run", needs: "run_write", response: runs.PrewarmedRuntime },
  configurePrewarmed: { route: "PUT /v1/runtimes/{id}/config/{optionId}", summary: "Change one of its options, which may change the others", needs: "user", body: runs.ConfigChange, response: runs.PrewarmedRuntime },
  deletePrewarmed: { route: "DELETE /v1/runtimes/{id}", summary: "Stop an agent that no run has taken", needs: "run_write" },
  createRun: { route: "POST /v1/runs", summary: "Start a run", needs: "run_write", body: runs.NewRun, response: runs.Run, creates: true, keyedInLog: true, bodyBytes: limits.requestBytes },
  forkRun: { route: "POST /v1/runs/{id}/fork", summary: "Start a run that goes on from a turn of this one, with any agent on any computer", needs: "run_write", body: runs.NewFork, response: runs.Run, creates: true, keyedInLog: true, bodyBytes: limits.requestBytes, slow: true },
  openTerminal: { route: "POST /v1/runs/{id}/terminal", summary: "Hand a run to the agent's own terminal, as `runhold terminal` does on your computer", needs: "interaction_respond", response: runs.Run },
  listRuns: { route: "GET /v1/runs", summary: "List runs", needs: "run_read", query: runs.RunQuery, response: pageOf(runs.Run) },
  getRun: { route: "GET /v1/runs/{id}", summary: "Read a run", needs: "run_read", response: runs.Run },
  updateRun: { route: "PATCH /v1/runs/{id}", summary: "Rename a run, or change its budget", needs: "run_write", body: runs.RunChange, response: runs.Run },
  deleteRun: { route: "DELETE /v1/runs/{id}", summary: "Close a run and erase its log", needs: "run_write" },
  createTurn: { route: "POST /v1/runs/{id}/turns", summary: "Send a prompt", needs: "run_write", body: runs.NewTurn, response: runs.CreatedTurn, creates: true, keyedInLog: true, bodyBytes: limits.requestBytes },
  listTurns: { route: "GET /v1/runs/{id}/turns", summary: "Read the history by turn, from its end", needs: "run_read", query: TurnQuery, response: TurnPage },
  getOutline: { route: "GET /v1/runs/{id}/outline", summary: "List the first words of each prompt", needs: "run_read", query: PageQuery, response: pageOf(TurnHeading) },
  releaseTurn: { route: "POST /v1/runs/{id}/turns/{turnId}/release", summary: "Let a held turn run, and those held behind it", needs: "run_write", response: runs.Run },
  cancelRun: { route: "POST /v1/runs/{id}/cancel", summary: "Cancel the running turn, the queue and background work, or one turn", needs: "run_write", body: runs.CancelRequest, response: runs.Run },
  closeRun: { route: "POST /v1/runs/{id}/close", summary: "Close a run for good", needs: "run_write", response: runs.Run, repeatable: true },
  setConfig: { route: "PUT /v1/runs/{id}/config/{optionId}", summary: "Change the model, effort or mode", needs: "user", body: runs.ConfigChange, response: runs.Runtime.pick({ configOptions: true }) },
  getRuntime: { route: "GET /v1/runs/{id}/runtime", summary: "Read the state of a run's agent", needs: "run_read", response: runs.Runtime },
  getDiff: { route: "GET /v1/runs/{id}/diff", summary: "Show what the run, or one turn, has changed", needs: "run_read", query: runs.DiffQuery, response: runs.RunDiff, slow: true },
  getWorkspace: { route: "GET /v1/runs/{id}/workspace", summary: "Show where a run would land, and what discarding it would remove", needs: "run_read", response: workspaces.WorkspaceState, slow: true },
  findFiles: { route: "GET /v1/runs/{id}/files", summary: "Search the paths in a run's directory", needs: "interaction_respond", query: workspaces.FileSearch, response: workspaces.FileMatches, slow: true },
  getFile: { route: "GET /v1/runs/{id}/file", summary: "Read a file of a run's diff, or with the right to answer its approvals any in its directory", needs: "run_read", query: workspaces.FileQuery, response: workspaces.FileContent, slow: true },
  landRun: { route: "POST /v1/runs/{id}/land", summary: "Commit a run's work, and merge it, push it or open a pull request", needs: "interaction_respond", body: workspaces.LandRequest, response: workspaces.Landed, repeatable: true, slow: true },
  discardRun: { route: "POST /v1/runs/{id}/discard", summary: "Close a run, and move its worktree and branch to the trash", needs: "run_write", response: runs.DiscardedRun, repeatable: true, slow: true },
  listEvents: { route: "GET /v1/runs/{id}/events", summary: "Read the log in pages, or follow it as SSE or on a WebSocket", needs: "run_read", query: runs.EventQuery, response: runs.EventPage },
  listMessages: { route: "GET /v1/runs/{id}/messages", summary: "Read the history as a flat list of messages and tool calls", needs: "run_read", query: runs.MessageQuery, response: pageOf(runs.Message) },
  exportRun: { route: "GET /v1/runs/{id}/export", summary: "Download the log as JSON Lines or Markdown", needs: "run_read", query: runs.ExportQuery, document: ["application/jsonl", "text/markdown"] },

  listInteractions: { route: "GET /v1/interactions", summary: "List what was asked and decided, across runs", needs: "run_read", query: InteractionQuery, response: pageOf(Interaction) },
  listRunInteractions: { route: "GET /v1/runs/{id}/interactions", summary: "List a run's interactions", needs: "run_read", query: RunInteractionQuery, response: pageOf(Interaction) },
  getInteraction: { route: "GET /v1/runs/{id}/interactions/{interactionId}", summary: "Read an interaction whole", needs: "run_read", response: Interaction },
  respond: { route: "POST /v1/runs/{id}/interactions/{interactionId}/respond", summary: "Answer an interaction; the first answer wins", needs: "interaction_respond", body: Answer, bodyBytes: limits.answerBytes, response: Interaction },

  createAutomation: { route: "POST /v1/automations", summary: "Have a run start on a schedule, at one time or on a webhook", needs: "run_write", body: NewAutomation, bodyBytes: DEFINITION, response: Automation, creates: true, heavy: true, changes: "automations" },
  listAutomations: { route: "GET /v1/automations", summary: "List your automations", needs: "run_read", query: PageQuery, response: pageOf(Automation) },
  getAutomation: { route: "GET /v1/automations/{id}", summary: "Read an automation, with its next times", needs: "run_read", response: Automation, heavy: true },
  updateAutomation: { route: "PATCH /v1/automations/{id}", summary: "Change, pause or resume an automation", needs: "run_write", body: AutomationChange, bodyBytes: DEFINITION, response: Automation, heavy: true, changes: "automations" },
  deleteAutomation: { route: "DELETE /v1/automations/{id}", summary: "Remove an automation; its runs stay", needs: "run_write", changes: "automations" },
  fireAutomation: { route: "POST /v1/automations/{id}/fire", summary: "Fire an automation now, or after its last run", needs: "run_write", response: Firing, creates: true },
  listFirings: { route: "GET /v1/automations/{id}/firings", summary: "List what came of each firing", needs: "run_read", query: PageQuery, response: pageOf(Firing) },
  clearQueue: { route: "DELETE /v1/automations/{id}/queue", summary: "Skip the firings that wait for their turn", needs: "run_write", changes: "automations" },
  replaceSecret: { route: "POST /v1/automations/{id}/secret", summary: "Give an automation's webhook a new secret, which ends the old one", needs: "run_write", response: Automation, creates: true },
  listDependents: { route: "GET /v1/dependent-automations", summary: "List the automations that a removal would stop", needs: "workspace_write", query: Dependency, response: pageOf(DependentAutomation) },

  search: { route: "GET /v1/search", summary: "Find turns by what was said and run in them, newest first", needs: "run_read", query: SearchQuery, response: SearchPage },
  getUsage: { route: "GET /v1/usage", summary: "Add up tokens and cost", needs: "run_read", query: UsageQuery, response: UsageReport },
  getRetention: { route: "GET /v1/retention", summary: "Read how long runs are kept", needs: "admin", response: Retention },
  previewRetention: { route: "GET /v1/retention/preview", summary: "Show what a setting would delete now, and delete nothing", needs: "admin", query: RetentionQuery, response: RetentionPreview },
  setRetention: { route: "PUT /v1/retention", summary: "Set how long runs are kept, and begin deleting older ones", needs: "admin", body: Retention, response: Retention, repeatable: true, changes: "retention" },
  getStorage: { route: "GET /v1/storage", summary: "Show how much the service stores", needs: "admin", response: Storage },

  getBackup: { route: "GET /v1/backup", summary: "List what a backup holds", needs: "admin", response: backup.BackupContents },
  backUpTable: { route: "GET /v1/backup/tables/{table}", summary: "Read a table's rows, secrets included", needs: "admin", query: backup.RowQuery, response: pageOf(backup.Row), heavy: true },
  backUpRun: { route: "GET /v1/backup/runs/{id}", summary: "Download all that a run stores", needs: "admin", document: ["application/jsonl"] },
  beginRestore: { route: "PUT /v1/restores/{backupId}", summary: "Begin loading a backup into an empty service, or take that up again", needs: "admin", body: backup.BackupContents, response: backup.Restore, repeatable: true },
  restoreTable: { route: "POST /v1/restores/{backupId}/tables/{table}", summary: "Load rows of a table", needs: "admin", body: backup.Rows, bodyBytes: limits.requestBytes, heavy: true, repeatable: true },
  restoreRun: { route: "POST /v1/restores/{backupId}/runs/{id}", summary: "Load the next lines of a run", needs: "admin", upload: "application/jsonl", bodyBytes: 2 * limits.requestBytes, repeatable: true },
  finishRestore: { route: "POST /v1/restores/{backupId}/finish", summary: "Say that a backup has been loaded whole", needs: "admin", repeatable: true },

  createWebhook: { route: "POST /v1/webhooks", summary: "Add a webhook", needs: "admin", body: integrations.NewWebhook, response: integrations.CreatedWebhook, creates: true, changes: "webhooks" },
  listWebhooks: { route: "GET /v1/webhooks", summary: "List webhooks, each with its last failure", needs: "admin", query: PageQuery, response: pageOf(integrations.Webhook) },
  deleteWebhook: { route: "DELETE /v1/webhooks/{id}", summary: "Remove a webhook", needs: "admin", changes: "webhooks" },
  getPushKey: { route: "GET /v1/push/key", summary: "Get the VAPID key to subscribe with", needs: "user", response: integrations.PushKey },
  createPushSubscription: { route: "POST /v1/push/subscriptions", summary: "Have this browser notified", needs: "run_read", body: integrations.NewPushSubscription, response: integrations.PushRegistration, creates: true },
  deletePushSubscription: { route: "DELETE /v1/push/subscriptions/{id}", summary: "Stop notifying a browser", needs: "run_read" },
} as const satisfies Record<string, Operation>;

export type Api = typeof api;
