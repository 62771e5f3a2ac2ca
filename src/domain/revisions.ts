import type { AgentSpec, NewRevision } from "../wire/agents.ts";
import { accept, type Result, refuse } from "../wire/errors.ts";
import { checkBudget } from "./budgets.ts";
import { faultIn } from "./policy/path-pattern.ts";
import { ruleWarnings } from "./policy/reach.ts";

/** The launchers that have a driver of their own. Their agents use files and terminals by themselves, and never ask a client. */
export const nativeLaunchers = { codex: "codex", claude: "claude" } as const;

/** Fills in the defaults, and refuses a revision that promises what it cannot do. */
export function completeRevision(draft: NewRevision): Result<AgentSpec> {
  const native = Object.values<string>(nativeLaunchers).includes(draft.launcher);
  const served = native ? "none" : "target";
  const executionProfile = { fs: served, terminal: served, ...draft.executionProfile } as const;
  const acp = draft.protocolProfiles?.acp;
  const capabilities = {
    loadSession: true,
    sessionList: true,
    sessionInfoUpdate: true,
    permissions: true,
    fs: executionProfile.fs !== "none",
    terminal: executionProfile.terminal !== "none",
    mcp: true,
    ...acp?.capabilities,
  };
  const mcpServerRefs = draft.mcpServerRefs ?? [];

  for (const feature of ["fs", "terminal"] as const) {
    if (native && executionProfile[feature] !== "none") {
      return invalid(`executionProfile.${feature} must be "none": launcher "${draft.launcher}" never calls for it.`);
    }
    if (capabilities[feature] && executionProfile[feature] === "none") {
      return invalid(`capabilities.${feature} is true but executionProfile.${feature} is "none". Change one of them.`);
    }
  }
  if (!capabilities.mcp && mcpServerRefs.length > 0) {
    return invalid("capabilities.mcp is false but mcpServerRefs names servers. Change one of them.");
  }
  if (new Set(mcpServerRefs.map(({ name }) => name)).size < mcpServerRefs.length) {
    return invalid("mcpServerRefs names a server twice. Keep one revision of each.");
  }
  for (const [index, { path }] of (draft.permissionPolicy?.rules ?? []).entries()) {
    const fault = path && faultIn(path);
    if (fault) return invalid(`The path ${JSON.stringify(path)} of rule ${index + 1} ${fault}.`);
  }
  const countable = checkBudget(draft.launcher, draft.budget);
  if (!countable.ok) return countable;
  return accept({
    launcher: draft.launcher,
    protocolProfiles: {
      acp: {
        protocolVersion: 1,
        capabilities,
        extensions: acp?.extensions ?? ["elicitation"],
        ...(acp?.onClose && { onClose: acp.onClose }),
      },
    },
    executionProfile,
    mcpServerRefs,
    config: draft.config ?? {},
    permissionPolicy: draft.permissionPolicy ?? { rules: [], expireAfterSeconds: null },
    budget: draft.budget,
  });
}

/** What a revision's rules cannot stop its agent from doing. Undefined if there is nothing to say. */
export function revisionWarnings({ launcher, config, permissionPolicy }: AgentSpec): string[] | undefined {
  const warnings = ruleWarnings({ launcher, config, rules: permissionPolicy.rules });
  return warnings.length > 0 ? warnings : undefined;
}

/** Keeps a publisher from replacing a revision that they have not seen. `what` is such as `agent "claude"`. */
export function checkLatest(what: string, expected: number, latest = 0): Result<void> {
  if (expected === latest) return accept(undefined);
  if (expected === 0)
    return refuse("already_exists", `There is already an ${what}. Revise it, or choose another name.`);
  const news = latest === 0 ? "has been deleted" : `has got revision ${latest}`;
  return refuse(
    "changed_meanwhile",
    `The ${what} ${news} since you read it. Read it again, and then make your change.`,
  );
}

function invalid(message: string): Result<never> {
  return refuse("invalid_request", message);
}
