/**
 * What particular agents need beyond the protocol. They are known by the name that they give in `initialize`,
 * since a user may run one as a custom agent under any name.
 */
import * as z from "zod";
import type { ToolCall } from "../../../wire/content.ts";
import { claudeRestrictions, STRICTER_CLAUDE_MODES } from "../claude-cli.ts";
import type { McpServer, StartOptions } from "../driver.ts";
import { literalPieces } from "../shell-word.ts";

import { knownAgents } from "./known-agents.ts";

interface SessionParams {
  mcpServers: unknown[];
  _meta?: unknown;
}

export interface Adapter {
  /** The mode to start in, for an agent whose own default acts without asking. */
  askingMode?: string;
  /** Modes that ask at least as much. If the user's settings choose one, it is kept. */
  stricterModes?: string[];
  /** A denial ends its turn, so words that are steered into that turn would be lost. */
  denialEndsTurn?: boolean;
  /** A cancelled turn's commands run on until the session is closed. */
  cancelLeavesCommands?: boolean;
  /** Rewrites a call into the shape that the native driver gives it, so that a policy's rules match on both. */
  forPolicy?(call: ToolCall): ToolCall;
  sessionParams(servers: McpServer[], start: StartOptions): SessionParams;
}

function httpServer({ name, url }: McpServer, bearer: string): unknown {
  return { type: "http", name, url, headers: [{ name: "Authorization", value: `Bearer ${bearer}` }] };
}

const standard: Adapter = {
  sessionParams: (servers) => ({ mcpServers: servers.map((server) => httpServer(server, server.token)) }),
};

const CommandInput = z.looseObject({ command: z.string() });
const McpInput = z.object({ server: z.string(), tool: z.string() });

const codex: Adapter = {
  ...standard,
  askingMode: "read-only",
  cancelLeavesCommands: true,
  denialEndsTurn: true,
  forPolicy(call) {
    // codex-acp gives commands such as `cat` the kind "read", and MCP calls the kind "execute". Both are corrected.
    const input = CommandInput.safeParse(call.rawInput).data;
    if (!input) return McpInput.safeParse(call.rawInput).success ? { ...call, kind: "other" } : call;
    // codex-acp removes `bash -lc` from a command, but leaves the script quoted if it is made of several quoted pieces.
    const pieces = literalPieces(input.command) ?? [];
    if (pieces.length < 2) return { ...call, kind: "execute" };
    const command = pieces.join("");
    return { ...call, kind: "execute", title: command, rawInput: { ...input, command } };
  },
};

const bearerVariable = (index: number): string => `MCP_GATEWAY_TOKEN_${index}`;

const claude: Adapter = {
  askingMode: "default",
  stricterModes: STRICTER_CLAUDE_MODES,
  sessionParams: (servers, start) => ({
    // The adapter puts this list on a command line, where others could read a token. So it holds variables' names
    // instead.
    mcpServers: servers.map((server, index) => httpServer(server, `\${${bearerVariable(index)}}`)),
    _meta: {
      claudeCode: {
        options: {
          ...claudeRestrictions(start),
          env: Object.fromEntries(servers.map(({ token }, index) => [bearerVariable(index), token])),
        },
        // Left to itself, the adapter says nothing while a refused key is retried for three minutes.
        emitRawSDKMessages: [{ type: "system", subtype: "api_retry" }],
      },
    },
  }),
};

const adapters = new Map<string | undefined, Adapter>([
  ["@agentclientprotocol/codex-acp", codex],
  ["@agentclientprotocol/claude-agent-acp", claude],
]);

export function adapterFor(agentName: string | undefined): Adapter {
  return adapters.get(agentName) ?? { ...standard, ...knownAgents.find((it) => it.agentName === agentName)?.adapter };
}
