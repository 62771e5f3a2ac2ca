import { statSync } from "node:fs";
import { resolve } from "node:path";
import envPaths from "env-paths";
import { join, split } from "shlex";
import * as z from "zod";

import type { DaemonOptions } from "../daemon/daemon.ts";
import { CommandLine, ComputerSettings } from "../daemon/settings.ts";
import { absolutePath } from "../daemon/workspace/paths.ts";
import { Slug } from "../wire/common.ts";
import { RunholdError } from "../wire/errors.ts";
import type { ComputerFlags } from "./computer-flags.ts";
import { parseFlag } from "./flag.ts";

export type ComputerOptions = Pick<
  DaemonOptions,
  | "roots"
  | "agents"
  | "shell"
  | "sandbox"
  | "worktrees"
  | "travel"
  | "maxAgents"
  | "idleMs"
  | "backgroundMs"
  | "textDelayMs"
  | "companions"
>;

/** Flags win over saved settings. Roots replace the saved ones, and agents join them. */
export function applyFlags(saved: ComputerSettings, flags: ComputerFlags): ComputerSettings {
  const number = (flag: string, name: "maxAgents" | "idleSeconds"): number | undefined =>
    flags[name] === undefined
      ? saved[name]
      : parseFlag(flag, z.coerce.number().pipe(ComputerSettings.shape[name].unwrap()), flags[name]);
  return {
    ...saved,
    roots: flags.root?.map(parseRoot) ?? saved.roots,
    agents: { ...saved.agents, ...Object.fromEntries((flags.agent ?? []).map(parseAgent)) },
    shell: flags.shell ?? saved.shell,
    // `--sandbox` keeps the folders that the saved settings name.
    sandbox: flags.sandbox ? saved.sandbox || true : (flags.sandbox ?? saved.sandbox),
    maxAgents: number("--max-agents", "maxAgents"),
    idleSeconds: number("--idle-seconds", "idleSeconds"),
  };
}

/** The part of the daemon's options that a person chooses. */
export function computerOptions({
  roots,
  agents,
  shell = false,
  sandbox,
  worktrees = defaultWorktreesFolder(),
  travel,
  maxAgents,
  idleSeconds,
  backgroundSeconds,
  textDelayMs,
}: ComputerSettings): ComputerOptions {
  const { writable = [], hidden = [] } = typeof sandbox === "object" ? sandbox : {};
  const companions = process.env.RUNHOLD_COMPANIONS?.trim();
  return {
    roots,
    agents: Object.fromEntries(Object.entries(agents).map(([name, line]) => [name, join(split(line).map(expandHome))])),
    shell,
    sandbox: sandbox ? { writable: writable.map(absolutePath), hidden: hidden.map(absolutePath) } : undefined,
    worktrees: absolutePath(worktrees),
    travel,
    maxAgents,
    idleMs: idleSeconds && idleSeconds * 1000,
    backgroundMs: backgroundSeconds && backgroundSeconds * 1000,
    textDelayMs,
    companions: companions ? absolutePath(companions) : undefined,
  };
}

/** It is apart from the folder of settings, which holds tokens that agents are denied. */
function defaultWorktreesFolder(): string {
  return resolve(envPaths("runhold", { suffix: "" }).data, "worktrees");
}

function parseRoot(flag: string): string {
  const root = absolutePath(flag.trim());
  if (flag.trim() && statSync(root, { throwIfNoEntry: false })?.isDirectory()) return root;
  throw new RunholdError("invalid_request", `--root "${flag}" is not a directory. Create it, or name another.`);
}

function parseAgent(flag: string): [string, string] {
  const [name, ...rest] = flag.split("=");
  if (rest.length === 0) {
    throw new RunholdError("invalid_request", `--agent takes NAME=COMMAND, such as --agent gemini="gemini --acp".`);
  }
  const words = split(parseFlag("The command of --agent", CommandLine, rest.join("=")));
  return [parseFlag("The name of --agent", Slug, name), join(words.map(anchor))];
}

function expandHome(word: string): string {
  return word.startsWith("~/") ? absolutePath(word) : word;
}

/** An agent starts in its run's directory, so a file that is named from here needs its whole path. */
function anchor(word: string, index: number): string {
  const looksLikeFile = word.includes("/") || (index > 0 && word.includes("."));
  try {
    return looksLikeFile && statSync(word).isFile() ? resolve(word) : word;
  } catch {
    return word;
  }
}
