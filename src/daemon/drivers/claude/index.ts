import { join } from "node:path";
import { nativeLaunchers } from "../../../domain/revisions.ts";
import { claudeCli } from "../claude-cli.ts";
import type { Driver } from "../driver.ts";
import { ownProgram } from "../programs.ts";
import { startSession } from "./session.ts";
import { storedSessions } from "./stored-sessions.ts";
import { startInTerminal } from "./terminal.ts";

export const claudeDriver: Driver = {
  name: "claude",
  launchers: [
    {
      name: nativeLaunchers.claude,
      ...claudeCli,
      companion: "@anthropic-ai/claude-agent-sdk",
      command: ({ cliPath, companionDir }) => ({
        ...ownProgram("claude-sidecar", join(companionDir, "sdk.mjs"), cliPath),
        // With this, Claude Code says when it has nothing more to reply to.
        env: { CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS: "1" },
      }),
    },
  ],
  start: startSession,
  startInTerminal,
  storedSessions,
};
