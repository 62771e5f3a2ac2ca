import { type Action, actionOf } from "../../domain/policy/action.ts";
import type { Rulebook } from "../../domain/policy/rulebook.ts";
import { outcomeOf } from "../../domain/policy/verdict.ts";
import type { PermissionOption, ToolCall } from "../../wire/content.ts";
import type { Outcome, Question } from "../../wire/interactions.ts";
import type { CallScreen } from "../drivers/driver.ts";
import type { Decided } from "./questions.ts";

/** Approvals that are never used are forgotten, oldest first. */
const MOST_APPROVALS = 100;

/** With `decided`, the question is only logged. */
type PutQuestion = (
  question: Omit<Question, "id"> & { toolCall: ToolCall },
  signal?: AbortSignal,
  decided?: Decided,
) => Promise<Outcome>;

/** Answers an agent's permissions by the run's rules, which needs no network, and asks a person for the rest. */
export class Permissions {
  /** What has been allowed, and not yet requested as a file or a terminal. */
  #approvals: string[] = [];
  #screensCalls = false;

  constructor(
    readonly rulebook: Rulebook,
    private readonly put: PutQuestion,
  ) {}

  async ask(toolCall: ToolCall, offered: PermissionOption[], signal?: AbortSignal): Promise<Outcome> {
    const action = actionOf(toolCall);
    const { decision, rule } = this.rulebook.judge(action);
    // An agent that stops asking would stop being subject to the rules.
    const undoesRules = this.#screensCalls ? decision === "ask" && rule !== undefined : this.rulebook.restricts;
    const options = undoesRules ? withoutStandingApproval(offered) : offered;
    const answer = decision === "ask" ? undefined : outcomeOf(decision, options);
    const decided = answer && rule && { outcome: answer, rule };
    const outcome = await this.put({ kind: "permission", toolCall, options }, signal, decided);
    const chosen = options.find(({ optionId }) => "optionId" in outcome && outcome.optionId === optionId);
    if (chosen?.kind.startsWith("allow"))
      this.#approvals = [...this.#approvals, ...keysOf(action)].slice(-MOST_APPROVALS);
    return outcome;
  }

  /** For what no rule may decide. */
  askPerson(toolCall: ToolCall, options: PermissionOption[]): Promise<Outcome> {
    return this.put({ kind: "permission", toolCall, options });
  }

  screenCalls(): CallScreen {
    this.#screensCalls = true;
    return (call) => this.rulebook.screen(actionOf(call));
  }

  /** An agent may ask first, and then request the same as a file or a terminal. One answer serves for both. */
  takeApproval(action: Action): boolean {
    const [key = ""] = keysOf(action);
    const index = this.#approvals.indexOf(key);
    if (index >= 0) this.#approvals.splice(index, 1);
    return index >= 0;
  }
}

function withoutStandingApproval(options: PermissionOption[]): PermissionOption[] {
  const mayAllowOnce = options.some(({ kind }) => kind === "allow_once");
  return mayAllowOnce ? options.filter(({ kind }) => kind !== "allow_always") : options;
}

function keysOf({ kind, command, paths, widens }: Action): string[] {
  if (command !== undefined) return [`${kind} ${widens} ${command}`];
  // An edit reads the file first.
  return paths.flatMap((path) => (kind === "edit" ? [`edit ${path}`, `read ${path}`] : [`${kind} ${path}`]));
}
