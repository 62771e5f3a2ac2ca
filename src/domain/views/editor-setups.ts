/** How to set each editor up. The console and `runhold editors` both show these. */
import { join } from "shlex";

export interface EditorSetup {
  editor: string;
  /** Where the snippet goes. */
  instruction: string;
  /** It starts `runhold acp`, and so needs that command signed in. */
  usesBridge: boolean;
  snippet: string;
}

const json = (value: unknown): string => JSON.stringify(value, null, 2);
/** Lua and Emacs Lisp read a path in quotes as JSON does. */
const quoted = (words: string[], separator: string): string =>
  words.map((word) => JSON.stringify(word)).join(separator);

/** `runhold` is the command line that runs this program. A binding's name is a slug, so it needs no escaping. */
export function editorSetups(
  { name, endpoint }: { name: string; endpoint?: string },
  runhold = ["runhold"],
): EditorSetup[] {
  const label = `Runhold ${name}`;
  const words = [...runhold, "acp", name];
  const [command = "", ...args] = words;
  const viaBridge = (editor: string, instruction: string, snippet: string): EditorSetup => ({
    editor,
    instruction,
    snippet,
    usesBridge: true,
  });
  const viaSocket = {
    editor: "A WebSocket client",
    instruction: "Connect with a token in place of TOKEN",
    usesBridge: false,
    snippet: json({ transport: "websocket", url: endpoint, headers: { Authorization: "Bearer TOKEN" } }),
  };
  return [
    viaBridge(
      "Zed",
      "Add this to settings.json",
      json({ agent_servers: { [label]: { type: "custom", command, args } } }),
    ),
    viaBridge(
      "JetBrains",
      "Add this to ~/.jetbrains/acp.json",
      json({ agent_servers: { [label]: { command, args } } }),
    ),
    viaBridge(
      "Neovim (CodeCompanion)",
      "Add this to init.lua",
      `require("codecompanion").setup({
  adapters = { acp = { runhold = function()
    return require("codecompanion.adapters").extend("opencode", {
      name = "runhold",
      formatted_name = "${label}",
      commands = { default = { ${quoted(words, ", ")} } },
    })
  end } },
  interactions = { chat = { adapter = "runhold" } },
})`,
    ),
    viaBridge(
      "Neovim (avante.nvim)",
      "Add this to init.lua",
      `require("avante").setup({
  provider = "runhold",
  acp_providers = {
    runhold = { command = ${JSON.stringify(command)}, args = { ${quoted(args, ", ")} } },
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
                          (acp-make-client :command ${JSON.stringify(command)}
                                           :command-params '(${quoted(args, " ")})
                                           :context-buffer buffer))))`,
    ),
    viaBridge("Any other ACP editor", "Give it this command", join(words)),
    ...(endpoint ? [viaSocket] : []),
  ];
}
