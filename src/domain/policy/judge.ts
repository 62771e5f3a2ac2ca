/**
 * An allow rule applies only if it matches all of an action. A deny or ask rule applies if it matches any part. The
 * first rule that applies for certain decides, but nothing is allowed after a deny or ask rule that may have applied.
 */
import type { PolicyRule } from "../../wire/agents.ts";
import type { Action } from "./action.ts";
import { readCommand } from "./command.ts";
import { CommandMatcher } from "./match-command.ts";
import { PathMatcher } from "./match-path.ts";
import { Denial } from "./path-pattern.ts";
import { absolute, destinationsOf, type Place } from "./paths.ts";
import type { Match, Verdict } from "./verdict.ts";

/** `ownFiles` are Runhold's, and are denied ahead of every rule wherever an action names one. */
export function judge(rules: PolicyRule[], action: Action, place: Place, ownFiles: string[] = []): Verdict {
  const subject = new Subject(action, place);
  let doubt: PolicyRule | undefined;
  for (const path of ownFiles) {
    const match = subject.names(path);
    if (match === "yes") return { decision: "deny", rule: { decision: "deny", path } };
    if (match === "unsure") doubt ??= { decision: "deny", path };
  }
  for (const rule of rules) {
    if (rule.decision === "allow") {
      if (subject.isAllowedBy(rule)) return doubt ? { decision: "ask", rule: doubt } : { decision: "allow", rule };
      continue;
    }
    const match = subject.match(rule);
    if (match === "yes") return { decision: rule.decision, rule };
    if (match === "unsure") doubt ??= rule;
  }
  return { decision: "ask", rule: doubt };
}

/** A rule with no field but its decision. It answers what an agent asks, and says nothing of what it does unasked. */
export function isCatchAll({ kind, command, path }: PolicyRule): boolean {
  return kind === undefined && command === undefined && path === undefined;
}

const RANKS: Match[] = ["no", "unsure", "yes"];
const all = (...matches: Match[]): Match => RANKS.find((rank) => matches.includes(rank)) ?? "yes";
const any = (...matches: Match[]): Match => RANKS.findLast((rank) => matches.includes(rank)) ?? "no";

class Subject {
  readonly #command?: CommandMatcher;
  readonly #paths: PathMatcher;

  constructor(
    private readonly action: Action,
    private readonly place: Place,
  ) {
    const { command } = action;
    const reading = command === undefined ? undefined : readCommand(command);
    this.#command = reading && new CommandMatcher(command ?? "", reading);
    this.#paths = new PathMatcher(action, reading, place);
  }

  isAllowedBy(rule: PolicyRule): boolean {
    const { kind, widens } = this.action;
    if (isCatchAll(rule)) return true;
    if (widens || (rule.kind !== undefined && rule.kind !== kind)) return false;
    if (rule.path !== undefined && !this.#paths.isAllowedBy(rule)) return false;
    if (rule.command === undefined) return true;
    // An MCP tool may have an argument that is called `command`.
    const isCommand = (kind ?? "execute") === "execute" || rule.kind === kind;
    return isCommand && this.#runsInWorkdir() && (this.#command?.isAllowedBy(rule.command) ?? false);
  }

  match(rule: PolicyRule): Match {
    const command = this.#matchCommand(rule);
    if (command === "no" || rule.path === undefined) return all(command, this.#matchKind(rule));
    const denial = new Denial(rule.path, this.place);
    const declared = all(this.#matchKind(rule), this.#paths.matchDeclared(denial));
    return all(command, any(declared, this.#paths.matchMentioned(denial, rule)));
  }

  /** Like a rule that denies the path, except that it has no doubts about an action that does not name it. */
  names(path: string): Match {
    const denial = new Denial(path, this.place);
    const declared = this.action.paths.length > 0 ? this.#paths.matchDeclared(denial) : "no";
    return any(declared, this.#paths.matchMentioned(denial, { decision: "deny" }, true));
  }

  #matchKind({ kind }: PolicyRule): Match {
    if (kind === undefined || kind === this.action.kind) return "yes";
    // Searching a file reads it.
    if (kind === "read" && this.action.kind === "search") return this.action.paths.length > 0 ? "yes" : "no";
    return this.action.kind === undefined ? "unsure" : "no";
  }

  #matchCommand({ command }: PolicyRule): Match {
    if (command === undefined) return "yes";
    return this.#command?.match(command) ?? ((this.action.kind ?? "execute") === "execute" ? "unsure" : "no");
  }

  #runsInWorkdir(): boolean {
    const { workdir, home } = this.place;
    const cwd = absolute(this.action.cwd ?? ".", workdir, home);
    const [own] = destinationsOf(workdir, this.place) ?? [];
    return (cwd !== undefined && destinationsOf(cwd, this.place)?.every((directory) => directory === own)) ?? false;
  }
}
