/** Shell completion. The scripts ask this program, so they stay right after an upgrade. */
import type { Command } from "commander";
import { RunholdError } from "../wire/errors.ts";

const SCRIPTS = new Map([
  [
    "bash",
    `_runhold() { COMPREPLY=($(runhold completion bash -- "\${COMP_WORDS[@]:1:COMP_CWORD}" | cut -f1)); }
complete -o default -F _runhold runhold`,
  ],
  [
    "zsh",
    `#compdef runhold
_runhold() {
  local -a found=(\${(f)"$(runhold completion zsh -- "\${(@)words[2,CURRENT]}" | tr '\\t' :)"})
  _describe runhold found || _files
}
compdef _runhold runhold`,
  ],
  [
    "fish",
    `complete -c runhold -a '(set -l last (commandline -ct); runhold completion fish -- (commandline -opc)[2..] "$last")'`,
  ],
]);

const LOOKUP_WITHIN_MS = 2000;

type Candidate = [word: string, description: string];

export function printScript(shell: string): void {
  const script = SCRIPTS.get(shell.trim().toLowerCase());
  if (!script) throw new RunholdError("invalid_request", `Choose a shell from: ${[...SCRIPTS.keys()].join(", ")}`);
  console.log(script);
}

/** `words` follow "runhold", and the last is the one being typed. */
export async function printCandidates(program: Command, words: string[]): Promise<void> {
  const typed = words.at(-1) ?? "";
  const candidates = (await candidatesAfter(program, words.slice(0, -1), typed)).filter(([word]) =>
    word.startsWith(typed),
  );
  for (const candidate of candidates) console.log(candidate.map((text) => text.replace(/\p{Cc}/gu, " ")).join("\t"));
}

async function candidatesAfter(program: Command, words: string[], typed: string): Promise<Candidate[]> {
  let command = program;
  let argumentsGiven = 0;
  let placeholder: string | undefined;
  for (const word of words) {
    const subcommand = command.commands.find((it) => it.name() === word);
    if (placeholder) placeholder = undefined;
    else if (word.startsWith("-"))
      placeholder = /<(\w+)/.exec(
        command.options.find((it) => word === it.long || word === it.short)?.flags ?? "",
      )?.[1];
    else if (subcommand) command = subcommand;
    else argumentsGiven++;
  }
  const help = command.createHelp();
  if (placeholder) return namesOf(placeholder);
  if (typed.startsWith("-")) return help.visibleOptions(command).map((it) => [it.long ?? "", it.description]);
  if (command.commands.length > 0) return help.visibleCommands(command).map((it) => [it.name(), it.description()]);
  return namesOf(command.registeredArguments[argumentsGiven]?.name() ?? "");
}

/** A service that is away gives no names, and no error in the middle of a command line. */
async function namesOf(placeholder: string): Promise<Candidate[]> {
  if (placeholder === "shell") return [...SCRIPTS.keys()].map((shell) => [shell, ""]);
  if (!["agent", "binding", "run", "computer", "folder"].includes(placeholder)) return [];
  try {
    const [{ createClient }, { requireConnection }] = await Promise.all([
      import("../client/api.ts"),
      import("./login.ts"),
    ]);
    const client = createClient({ ...(await requireConnection({})), timeoutMs: LOOKUP_WITHIN_MS });
    if (placeholder === "run") return (await client.listRuns()).items.map(({ id, title }) => [id, title ?? ""]);
    const list = { computer: client.listTargets, folder: client.listFolders }[placeholder] ?? client.listAgents;
    // A name that a shell would split or expand is given by its id.
    return (await list()).items.map((it) => [/^[\w.-]+$/.test(it.name) || !("id" in it) ? it.name : it.id, it.name]);
  } catch {
    return [];
  }
}
