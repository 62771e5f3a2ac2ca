import type { Scope } from "../wire/access.ts";
import type { AgentSpec } from "../wire/agents.ts";
import { type ConfigOption, isModeOption } from "../wire/content.ts";
import { accept, type Result, refuse } from "../wire/errors.ts";
import type { By } from "../wire/interactions.ts";

/** A person, as one of their tokens shows them. */
export interface Principal {
  user: string;
  scopes: Scope[];
  tokenId: string;
  /** When an earlier user of this name was removed. What was made before then is not this person's. */
  since?: string | null;
}

export interface ComputerAccess {
  id: string;
  name: string;
  owner: string;
  sharedWith: string[];
}

/** An open socket has its access checked again before it is used, if the last check is older than this. */
export const RECHECK_AFTER_MS = 5000;

const GRANTED = accept(undefined);

export function isAdmin(principal: Principal): boolean {
  return principal.scopes.includes("admin");
}

function predates({ since }: Principal, createdAt: string | undefined): boolean {
  return since != null && createdAt !== undefined && createdAt <= since;
}

export function isOwn(principal: Principal, { user, createdAt }: { user: string; createdAt: string }): boolean {
  return user === principal.user && !predates(principal, createdAt);
}

export function actingAs({ user, tokenId }: Principal, via: "api" | "acp"): By {
  return { via, user, tokenId };
}

export function checkScope(principal: Principal, scope: Scope): Result<void> {
  return isAdmin(principal) || principal.scopes.includes(scope)
    ? GRANTED
    : refuse("missing_scope", `This token lacks the scope ${scope}. Ask an admin for a token that has it.`);
}

export function seesComputer(principal: Principal, computer: ComputerAccess): boolean {
  return isAdmin(principal) || computer.owner === principal.user || computer.sharedWith.includes(principal.user);
}

export function checkOwner(principal: Principal, computer: ComputerAccess): Result<void> {
  return isAdmin(principal) || computer.owner === principal.user
    ? GRANTED
    : refuse("forbidden", `Only ${computer.owner}, who owns computer "${computer.name}", can change it.`);
}

/** The one gate that every reach into a computer passes. */
export function checkGate(principal: Principal, computer: ComputerAccess): Result<void> {
  return seesComputer(principal, computer)
    ? checkScope(principal, "workspace_read")
    : refuse("forbidden", `Computer "${computer.name}" is not shared with you. Ask ${computer.owner} to share it.`);
}

type AgentAudience = Pick<AgentSpec, "allowedUsers" | "mcpServerRefs">;

/** Whoever starts an agent can call its MCP servers with the admin's headers, so such an agent is for nobody by default. */
export function isOpenTo({ allowedUsers, mcpServerRefs }: AgentAudience, user: string): boolean {
  return allowedUsers?.includes(user) ?? mcpServerRefs.length === 0;
}

export function checkAgentUse(principal: Principal, agent: string, spec: AgentAudience): Result<void> {
  if (isAdmin(principal) || isOpenTo(spec, principal.user)) return GRANTED;
  const cause = spec.allowedUsers ? "is only for some users" : "has MCP servers, and so is only for admins";
  return refuse("forbidden", `Agent "${agent}" ${cause}. Ask an admin to add you to its allowedUsers.`);
}

const runActions = {
  /** The run, its events and its interactions. */
  read: { scope: "run_read", gated: false },
  /** Its paths, runtime and diff. */
  inspect: { scope: "run_read", gated: true },
  /** Create, prompt, prewarm, and change model or effort. */
  drive: { scope: "run_write", gated: true },
  /** Cancel, close, rename, delete, and join its thread. */
  manage: { scope: "run_write", gated: false },
  /** Answer an interaction, and choose a mode. */
  decide: { scope: "interaction_respond", gated: true },
} as const satisfies Record<string, { scope: Scope; gated: boolean }>;

export type RunAction = keyof typeof runActions;

export function runNotFound(id: string): Result<never> {
  return refuse("not_found", `There is no run "${id}". List yours with: runhold runs`);
}

/**
 * Who sees a run besides admins: the person who started it, and the owner of its computer. It is generic so that the
 * listings can pass D1's columns, and so apply the same rule.
 */
export function runViewers<User>(run: { user: User }, computer: { owner: User }): User[] {
  return [run.user, computer.owner];
}

/** `createdAt` may be left out when access is checked again, since the answer that it gives never changes. */
export function checkRunAccess(
  principal: Principal,
  action: RunAction,
  run: { id: string; user: string; createdAt?: string },
  computer: ComputerAccess,
): Result<void> {
  const { scope, gated } = runActions[action];
  const scoped = checkScope(principal, scope);
  if (!scoped.ok) return scoped;
  const isViewer = runViewers(run, computer).includes(principal.user) && !predates(principal, run.createdAt);
  if (!isAdmin(principal) && !isViewer) return runNotFound(run.id);
  return gated ? checkGate(principal, computer) : GRANTED;
}

const KNOWN_NOT_MODES = new Set(["model", "effort", "reasoning_effort", "thought_level"]);

/** A mode can switch approvals off, so an option counts as one unless it is known not to be. */
export function mayBeMode(optionId: string, advertised: ConfigOption[]): boolean {
  const option = advertised.find(({ id }) => id === optionId);
  return option ? isModeOption(option) : !KNOWN_NOT_MODES.has(optionId);
}
