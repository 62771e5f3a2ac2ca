import { nativeLaunchers } from "../../../domain/revisions.ts";
import { codexCli } from "../codex-cli.ts";
import type { Driver } from "../driver.ts";
import { startSession } from "./session.ts";

export const codexDriver: Driver = {
  name: "codex",
  launchers: [
    {
      name: nativeLaunchers.codex,
      ...codexCli,
      command: ({ cliPath }) => ({ program: cliPath, args: ["app-server"] }),
    },
  ],
  start: startSession,
};
