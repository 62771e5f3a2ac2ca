/** What the native driver and the ACP adapter share of Codex. */
import { execFile } from "node:child_process";
import { join } from "node:path";
import * as z from "zod";
import { CodexConfig, DENYING_PROFILE, denyingConfig } from "./codex-profiles.ts";
import type { AgentPlace, BuiltInLauncher } from "./driver.ts";
import { foldersWith, readSettings, type SettingsTable, settingsAmong } from "./settings-file.ts";

const SETTINGS = ["config.toml", "hooks.json", "AGENTS.md", "rules"];

const folderOf = ({ home, env }: AgentPlace): string => env.CODEX_HOME || join(home, ".codex");
const userConfig = (place: AgentPlace): Promise<SettingsTable | undefined> =>
  readSettings(join(folderOf(place), "config.toml"));

const Providers = z.object({
  model_provider: z.string().default("openai"),
  model_providers: z.record(z.string(), z.object({ requires_openai_auth: z.boolean().optional() })).default({}),
});

async function ownProvider(place: AgentPlace): Promise<string | undefined> {
  const config = Providers.safeParse(await userConfig(place)).data;
  if (!config) return undefined;
  const { model_provider: name, model_providers: providers } = config;
  return name === "openai" || providers[name]?.requires_openai_auth ? undefined : name;
}

export const codexCli = {
  cli: "codex",
  login: { statusArgs: ["login", "status"], signInCommand: "codex login", ownProvider },
  state: (place) => ({ folders: [folderOf(place)], settings: SETTINGS.map((name) => join(folderOf(place), name)) }),
} satisfies Partial<BuiltInLauncher>;

/** Codex leaves out the settings of a folder that its user has not trusted, but the adapter marks every folder trusted. */
export const codexAdapterGuards = {
  folderCommands: {
    async in(directory) {
      const found = await Promise.all([
        settingsAmong(join(directory, ".codex/config.toml"), ["mcp_servers", "hooks", "notify"]),
        settingsAmong(join(directory, ".codex/hooks.json"), ["hooks"]),
      ]);
      return found.flat();
    },
    trustedByUser: async (place) => foldersWith((await userConfig(place))?.projects, "trust_level", "trusted"),
    canBeLeftOut: false,
  },
  async restrictingEnv({ byRules, ownFiles }, place, cliPath): Promise<Record<string, string>> {
    // With a denial, Codex does not start where its sandbox cannot run. Only a rule is worth that.
    if (byRules.length === 0 && !(await sandboxWorks(cliPath, place))) return {};
    const config = denyingConfig(CodexConfig.parse((await userConfig(place)) ?? {}), [...ownFiles, ...byRules]);
    const own = JSON.parse(place.env.CODEX_CONFIG || "{}");
    return { CODEX_CONFIG: JSON.stringify({ ...own, ...config, default_permissions: DENYING_PROFILE }) };
  },
} satisfies Partial<BuiltInLauncher>;

function sandboxWorks(cliPath: string, { env }: AgentPlace): Promise<boolean> {
  return new Promise((resolve) => {
    execFile(cliPath, ["sandbox", "--", "true"], { env, cwd: "/", timeout: 15_000 }, (error) => resolve(!error));
  });
}
