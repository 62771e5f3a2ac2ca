import { parse } from "shell-quote";

export interface CommandReading {
  /** The words of each program that the line runs. */
  programs: string[][];
  /** The line has no operator: no list, pipe, redirect or subshell. */
  plain: boolean;
  /** False when the shell would compute part of the line, so that it may run something not seen here. */
  certain: boolean;
}

/** Expansions, escapes and comments, on whose meaning a parser and a real shell may disagree. */
const COMPUTED = /[$`\\#{}!]|[^\P{Cc}\t\n]/u;
/** Only a shell of the system counts, because an agent could give any program of its own the name `bash`. */
const SHELL = /^((\/usr|\/usr\/local|\/opt\/homebrew)?\/bin\/)?(ba|z|da)?sh$/;

/** The script, if these words are exactly `sh -c SCRIPT`. Agents wrap the commands that they run in that. */
export function wrappedScript([program = "", flag = "", script, ...rest]: string[]): string | undefined {
  return SHELL.test(program) && /^-l?c$/.test(flag) && rest.length === 0 ? script : undefined;
}

export function readCommand(line: string): CommandReading {
  const programs: string[][] = [];
  let certain = !COMPUTED.test(line);
  let words: string[] = [];
  // The parser treats a line break as a space and substitutes variables, so both are replaced before it sees them.
  for (const token of parse(line.trim().replaceAll("\n", " ; ").replaceAll("$", " "))) {
    if (typeof token === "string") words.push(token);
    else if ("pattern" in token) {
      certain &&= words.length > 0;
      words.push(token.pattern);
    } else {
      programs.push(words);
      words = [];
    }
  }
  const plain = programs.length === 0 && !line.trim().includes("\n");
  const script = plain ? wrappedScript(words) : undefined;
  if (script === undefined) return { programs: [...programs, words], plain, certain };
  const inner = readCommand(script);
  return { ...inner, certain: certain && inner.certain };
}
