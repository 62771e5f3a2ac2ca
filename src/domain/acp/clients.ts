/** What particular editors need beyond the protocol, by the name that each gives in `initialize`. */
export interface ClientQuirks {
  /** It answers `cancelled` when a person chooses Cancel, and sends no `session/cancel`. Others do so as they close. */
  dismissalCancels?: boolean;
  /** It shows a question only while a prompt of its own is open. */
  asksOnlyInPrompt?: boolean;
  /** It drops the commands that come before it has drawn a session. */
  needsCommandsAgain?: boolean;
}

const QUIRKS = new Map<string | undefined, ClientQuirks>([
  ["CodeCompanion.nvim", { dismissalCancels: true, asksOnlyInPrompt: true }],
  ["zed", { needsCommandsAgain: true }],
]);

export function quirksOf(clientName: string | undefined): ClientQuirks {
  return QUIRKS.get(clientName) ?? {};
}
