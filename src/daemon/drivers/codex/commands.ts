/** Codex's slash commands and skills. Its own terminal implements them on top of the app-server, and so must a client. */
import * as z from "zod";
import type { PromptBlock } from "../../../wire/content.ts";
import { ComputerError } from "../../../wire/errors.ts";
import type { DriverHost } from "../driver.ts";
import { ifRefused, type RpcPeer } from "../rpc.ts";

const Skill = z.object({ name: z.string(), description: z.string(), path: z.string(), enabled: z.boolean() });
type Skill = z.infer<typeof Skill>;
const SkillList = z.object({ data: z.array(z.object({ skills: z.array(Skill) })) });

/** What a prompt comes to: a request that starts a turn by itself, words to say back, or the input of an ordinary turn. */
export type Invocation =
  { method: string; params: object } | { reply: string } | { blocks: PromptBlock[]; skills: object[] };

interface Command {
  description: string;
  hint?: string;
  invoke(argument: string, skills: Skill[]): Invocation;
}

const review = (target: object): Invocation => ({ method: "review/start", params: { target, delivery: "inline" } });

function required(argument: string, what: string): string {
  if (argument) return argument;
  throw new ComputerError("invalid_request", `Name ${what} after the command.`);
}

const INIT =
  "Write an AGENTS.md for this repository: a short guide to its layout, its commands for building and testing, and its conventions. If there is one, improve it.";

const COMMANDS = new Map<string, Command>(
  Object.entries({
    compact: {
      description: "Summarize the conversation, to free its context.",
      invoke: () => ({ method: "thread/compact/start", params: {} }),
    },
    init: {
      description: "Write an AGENTS.md with instructions for Codex.",
      invoke: () => ({ blocks: [{ type: "text", text: INIT }], skills: [] }),
    },
    review: {
      description: "Review the uncommitted changes, or what you describe.",
      hint: "instructions",
      invoke: (instructions) =>
        review(instructions ? { type: "custom", instructions } : { type: "uncommittedChanges" }),
    },
    "review-branch": {
      description: "Review the changes against a branch.",
      hint: "branch",
      invoke: (branch) => review({ type: "baseBranch", branch: required(branch, "a branch") }),
    },
    "review-commit": {
      description: "Review one commit.",
      hint: "commit",
      invoke: (sha) => review({ type: "commit", sha: required(sha, "a commit"), title: null }),
    },
    skills: {
      description: "List the skills.",
      invoke: (_, skills) => ({
        reply: skills.map((it) => `- $${it.name}: ${it.description}`).join("\n") || "There are no skills.",
      }),
    },
  } satisfies Record<string, Command>),
);

export class CodexCommands {
  #skills: Skill[] = [];

  constructor(
    private readonly peer: RpcPeer,
    private readonly host: DriverHost,
    private readonly workdir: string,
  ) {}

  /** Reads the skills, and reports all the commands. */
  async refresh(): Promise<void> {
    const { data } = await this.peer
      .request("skills/list", { cwds: [this.workdir] }, SkillList)
      .catch(ifRefused({ data: [] }));
    this.#skills = data.flatMap(({ skills }) => skills).filter(({ enabled }) => enabled);
    const availableCommands = [
      ...[...COMMANDS].map(([name, { description, hint }]) => ({
        name,
        description,
        input: hint ? { hint } : undefined,
      })),
      ...this.#skills.map(({ name, description }) => ({ name: `$${name}`, description })),
    ];
    this.host.update({ sessionUpdate: "available_commands_update", availableCommands });
  }

  invocationOf(blocks: PromptBlock[]): Invocation {
    const first = blocks.find((block) => block.type === "text");
    const [, name = "", argument = ""] = /^\s*\/(\S+)(.*)$/s.exec(first?.text ?? "") ?? [];
    const command = COMMANDS.get(name.toLowerCase());
    if (command) return command.invoke(argument.trim(), this.#skills);
    const skill = this.#skills.find((it) => name === `$${it.name}`);
    if (!skill) return { blocks, skills: [] };
    const mention: PromptBlock = { type: "text", text: name + argument };
    const skills = [{ type: "skill", name: skill.name, path: skill.path }];
    return { blocks: blocks.map((block) => (block === first ? mention : block)), skills };
  }
}
