import type { PolicyRule } from "../../wire/agents.ts";
import type { Action } from "./action.ts";
import { isCatchAll, judge } from "./judge.ts";
import type { Place } from "./paths.ts";
import { type PathDenial, pathDenialsIn, restrictionsIn } from "./reach.ts";
import type { Verdict } from "./verdict.ts";

/** What is handed to an agent's own settings and to the sandbox, which bind what the agent does without asking. */
export interface Denials {
  byRules: PathDenial[];
  ownFiles: PathDenial[];
}

/** One run's rules, in the place where it works. `ownFiles` are Runhold's, and are denied ahead of every rule. */
export class Rulebook {
  constructor(
    readonly rules: PolicyRule[],
    readonly place: Place,
    readonly ownFiles: string[] = [],
  ) {}

  get restricts(): boolean {
    return restrictionsIn(this.rules).length > 0;
  }

  get denials(): Denials {
    const ownFiles = this.ownFiles.map((base) => ({ base, glob: "", hidesContent: true }));
    return { byRules: pathDenialsIn(this.rules, this.place), ownFiles };
  }

  /** For what an agent asks. */
  judge(action: Action): Verdict {
    return judge(this.rules, action, this.place, this.ownFiles);
  }

  /** For what an agent would do without asking. Undefined unless a rule that denies or asks may apply. */
  screen(action: Action): Required<Verdict> | undefined {
    const end = this.rules.findIndex(isCatchAll);
    const rules = end < 0 ? this.rules : this.rules.slice(0, end);
    const { decision, rule } = judge(rules, action, this.place, this.ownFiles);
    return rule && decision !== "allow" ? { decision, rule } : undefined;
  }

  /** Whether the agent is kept from a file's content, so that Runhold must not show or copy it either. */
  deniesReading(path: string): boolean {
    return this.screen({ kind: "read", paths: [path] })?.rule.decision === "deny";
  }
}
