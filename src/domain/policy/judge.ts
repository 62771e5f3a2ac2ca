/**
 * An allow rule applies only if it matches every program and path of an action. A deny or ask rule applies if it
 * matches any one of them. If it is uncertain whether such a rule matches, a person is asked.
 */
import { basename, relative, resolve } from "pathe";
import picomatch from "picomatch/posix.js";
import wildcard from "wildcard-match";
import type { PolicyRule } from "../../wire/agents.ts";
import { readCommand } from "./command.ts";

export interface Action {
  kind?: string;
  command?: string;
  paths: string[];
}

export interface Verdict {
  decision: PolicyRule["decision"];
  rule?: PolicyRule;
}

type Match = "yes" | "no" | "unsure";

const FILE_KINDS = new Set(["read", "edit", "delete", "move"]);
const LONGEST_READABLE_COMMAND = 4000;

/** The first rule that matches decides. */
export function judge(rules: PolicyRule[], action: Action, workdir: string): Verdict {
  for (const rule of rules) {
    const matches = [matchKind(rule, action), matchCommand(rule, action), matchPath(rule, action, workdir)];
    if (matches.includes("no")) continue;
    if (!matches.includes("unsure")) return { decision: rule.decision, rule };
    if (rule.decision !== "allow") return { decision: "ask", rule };
  }
  return { decision: "ask" };
}

function matchKind(rule: PolicyRule, action: Action): Match {
  if (rule.kind === undefined) return "yes";
  if (action.kind === undefined) return "unsure";
  return rule.kind === action.kind ? "yes" : "no";
}

function matchCommand(rule: PolicyRule, { kind, command }: Action): Match {
  if (rule.command === undefined) return "yes";
  if (command === undefined) return kind === "execute" || kind === undefined ? "unsure" : "no";
  if (command.length > LONGEST_READABLE_COMMAND) return "unsure";
  const glob = wildcard(rule.command.replace(/\s+/g, " "), { separator: false, flags: "s" });
  const matches = (words: string[]): boolean => glob(words.join(" "));
  const { programs, plain, certain } = readCommand(command);
  if (rule.decision === "allow") return plain && certain && programs.every(matches) ? "yes" : "no";
  if (glob(command.trim()) || programs.some((words) => matches(withoutDirectory(words)) || matches(words)))
    return "yes";
  return !certain || programs.flatMap(mentionedCommands).some(matches) ? "unsure" : "no";
}

function withoutDirectory([program = "", ...args]: string[]): string[] {
  return [basename(program), ...args];
}

/**
 * Every tail of a command's words, since programs such as `sudo`, `env` and `xargs` run their arguments as a
 * command.
 */
function mentionedCommands(words: string[]): string[][] {
  const pieces = words.flatMap((word) => word.split(/[\s;&|()]+/));
  return pieces.map((_, start) => withoutDirectory(pieces.slice(start)));
}

function matchPath(rule: PolicyRule, { kind, command, paths }: Action, workdir: string): Match {
  const pattern = rule.path?.replace(/\/$/, "/**");
  if (pattern === undefined) return "yes";
  if (paths.length === 0) return FILE_KINDS.has(kind ?? "edit") && command === undefined ? "unsure" : "no";
  // Only the computer knows where its home is.
  if ([pattern, ...paths].some((path) => path.startsWith("~"))) return "unsure";

  const absolutes = paths.map((path) => resolve(workdir, path));
  if (rule.decision !== "allow") {
    // Some file systems ignore letter case, and whether an accent is a character of its own.
    const glob = picomatch(pattern.normalize(), { dot: true, nocase: true });
    const spellings = absolutes.flatMap((path) => [path, relative(workdir, path) || ".", basename(path) || "/"]);
    return spellings.some((spelling) => glob(spelling.normalize())) ? "yes" : "no";
  }
  // A command can touch more than the paths that it declares, so a rule with only a path never allows one.
  if (command !== undefined && rule.command === undefined) return "no";
  const glob = picomatch(pattern, { dot: true });
  const covers = (path: string): boolean => {
    if (pattern.startsWith("/")) return glob(path);
    const inside = relative(workdir, path);
    return !/^\.\.(\/|$)/.test(inside) && glob(inside || ".");
  };
  return absolutes.every(covers) ? "yes" : "no";
}
