import type { Binding } from "../../wire/agents.ts";
import { formatJson } from "../ui/format.ts";

export interface EditorSetup {
  editor: string;
  /** Where the snippet goes. */
  instruction: string;
  /** It starts `runhold acp`, and so needs that command signed in. */
  usesBridge: boolean;
  snippet: string;
}

/** A binding's name is a slug, so it needs no escaping in any of these languages. */
export function editorSetups({ name, endpoint }: Binding): EditorSetup[] {
  const label = `Runhold ${name}`;
  const bridge = { command: "runhold", args: ["acp", name] };
  const viaBridge = (editor: string, instruction: string, snippet: string): EditorSetup => ({
    editor,
    instruction,
    snippet,
    usesBridge: true,
  });
  return [
    viaBridge(
      "Zed",
      "Add this to settings.json",
      formatJson({ agent_servers: { [label]: { type: "custom", ...bridge } } }),
    ),
    viaBridge("JetBrains", "Add this to ~/.jetbrains/acp.json", formatJson({ agent_servers: { [label]: bridge } })),
    viaBridge(
      "Neovim (avante.nvim)",
      "Add this to init.lua",
      `require("avante").setup({
  provider = "runhold",
  acp_providers = {
    runhold = { command = "runhold", args = { "acp", "${name}" } },
  },
  behaviour = { auto_approve_tool_permissions = false },
})`,
    ),
    viaBridge(
      "Emacs (agent-shell)",
      "Evaluate this",
      `(agent-shell-start
 :config (agent-shell-make-agent-config
          :identifier 'runhold
          :mode-line-name "${label}"
          :buffer-name "${label}"
          :shell-prompt "${name}> "
          :shell-prompt-regexp "${name}> "
          :client-maker (lambda (buffer)
                          (acp-make-client :command "runhold"
                                           :command-params '("acp" "${name}")
                                           :context-buffer buffer))))`,
    ),
    viaBridge("Any other ACP editor", "Give it this command", `runhold acp ${name}`),
    {
      editor: "A WebSocket client",
      instruction: "Connect with a token in place of TOKEN",
      usesBridge: false,
      snippet: formatJson({ transport: "websocket", url: endpoint, headers: { Authorization: "Bearer TOKEN" } }),
    },
  ];
}
