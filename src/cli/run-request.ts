/** A new run, as the flags of `run` and `automations add` describe it. */
import { buffer } from "node:stream/consumers";
import type { Client } from "../client/api.ts";
import type { Config } from "../wire/content.ts";
import { RunholdError } from "../wire/errors.ts";
import type { NewRun, RunLocation } from "../wire/runs.ts";
import { type Budget, BudgetKind } from "../wire/spending.ts";
import { findAgent } from "./lookup.ts";
import { chooseLocation, isAtTerminal, type LocationFlags } from "./run-location.ts";

export interface RunRequestFlags extends LocationFlags {
  worktree?: boolean;
  config?: [string, string][];
  budget?: [string, string][];
  waitForQuota?: boolean;
}

export async function runRequest(
  client: Client,
  agent: string,
  flags: RunRequestFlags,
  chosen?: RunLocation,
): Promise<Omit<NewRun, "prompt">> {
  const settings = settingsOf(flags);
  const [{ name }, location] = await Promise.all([findAgent(client, agent), chosen ?? chooseLocation(client, flags)]);
  return { agent: name, ...location, ...settings };
}

/** The request as it nearly always turns out, made without asking the service anything. Undefined where names must be looked up. */
export async function likelyRequest(
  url: string,
  agent: string,
  flags: RunRequestFlags,
): Promise<Omit<NewRun, "prompt"> | undefined> {
  if (flags.folder !== undefined || flags.target !== undefined || flags.cwd !== undefined) return undefined;
  const targetId = isAtTerminal() ? await (await import("./local/computer.ts")).thisComputerOn(url) : undefined;
  return { agent, targetId, workdir: process.cwd(), workdirIsPreferred: true, ...settingsOf(flags) };
}

function settingsOf(flags: RunRequestFlags): Pick<NewRun, "worktree" | "config" | "budget" | "waitForQuota"> {
  return {
    worktree: flags.worktree,
    config: configOf(flags),
    budget: budgetOf(flags),
    waitForQuota: flags.waitForQuota,
  };
}

export async function readPrompt(typed: string | undefined): Promise<string> {
  const fromStdin = typed === "-" || (typed === undefined && !process.stdin.isTTY);
  const prompt = fromStdin ? new TextDecoder().decode(await buffer(process.stdin)).replace(/\r?\n$/, "") : typed;
  if (prompt?.trim()) return prompt;
  throw new RunholdError("invalid_request", "The prompt is missing. Give it in quotes, or pipe it in.");
}

function configOf({ config }: RunRequestFlags): Config | undefined {
  const typed = (value: string): string | boolean => (/^(true|false)$/.test(value) ? value === "true" : value);
  return config && Object.fromEntries(config.map(([optionId, value]) => [optionId, typed(value.trim())]));
}

function budgetOf({ budget }: RunRequestFlags): Budget | undefined {
  const parts = budget?.map(([name, amount]) => {
    const kind = BudgetKind.safeParse(name.toLowerCase()).data;
    if (kind && Number(amount) > 0) return [kind, Number(amount)];
    throw new RunholdError(
      "invalid_request",
      `--budget "${name}=${amount}": write it as tokens=200000, cost=2.5 or seconds=600.`,
    );
  });
  return parts && Object.fromEntries(parts);
}
