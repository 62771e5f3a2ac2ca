import type { InitializeResponse, SessionConfigOption, SessionModeState } from "@agentclientprotocol/sdk";
import type { ClientCapabilities } from "../../wire/acp.ts";
import type { AcpProfile } from "../../wire/agents.ts";
import { type ConfigOption, choicesOf, isModeOption } from "../../wire/content.ts";
import { VERSION } from "../../wire/version.ts";

import { withoutNulls } from "./nulls.ts";

/** Whether a method exists under a revision. One that it does not declare is neither advertised nor answered. */
export function offers({ capabilities, extensions }: AcpProfile, method: string): boolean {
  switch (method) {
    case "session/load":
      return capabilities.loadSession;
    case "session/list":
      return capabilities.sessionList;
    case "session/resume":
    case "session/close":
    case "session/delete":
    case "session/fork":
      return extensions.includes(method);
    default:
      return true;
  }
}

export function initializeResult(agent: string, profile: AcpProfile): InitializeResponse {
  const declared = ["list", "resume", "close", "delete", "fork"].filter((name) => offers(profile, `session/${name}`));
  return {
    protocolVersion: profile.protocolVersion,
    agentInfo: { name: "runhold", title: `Runhold: ${agent}`, version: VERSION },
    authMethods: [],
    agentCapabilities: {
      loadSession: offers(profile, "session/load"),
      promptCapabilities: { image: true, embeddedContext: true },
      sessionCapabilities: Object.fromEntries(declared.map((name) => [name, {}])),
    },
  };
}

export function optionsFor(client: ClientCapabilities, options: ConfigOption[]): SessionConfigOption[] {
  const known = options.filter(
    ({ type }) => type === "select" || (type === "boolean" && client.session?.configOptions?.boolean),
  );
  return withoutNulls(known) as SessionConfigOption[];
}

/** For clients that know modes and not options. */
export function modesIn(options: ConfigOption[]): SessionModeState | undefined {
  const mode = options.find(isModeOption);
  return (
    mode && {
      currentModeId: String(mode.currentValue),
      availableModes: choicesOf(mode).map(({ value, name, description }) => ({
        id: value,
        name,
        description: description ?? undefined,
      })),
    }
  );
}

export const MCP_IGNORED = "The editor's MCP servers are not used. This agent gets those of its Runhold revision.";

/** The reply to `session/new`, `session/load` and `session/resume`. */
export function sessionResult(
  client: ClientCapabilities,
  runId: string,
  options: ConfigOption[],
  ignoredMcp: boolean,
): object {
  const configOptions = optionsFor(client, options);
  return {
    modes: modesIn(options),
    configOptions: configOptions.length > 0 ? configOptions : undefined,
    _meta: { runhold: { runId, notice: ignoredMcp ? MCP_IGNORED : undefined } },
  };
}
