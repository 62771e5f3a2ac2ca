import { createReadStream, existsSync } from "node:fs";
import { basename, delimiter, dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import which from "which";
import { ComputerError } from "../../wire/errors.ts";
import type { Environment } from "./environment.ts";

export interface Located {
  /** Symbolic links are left as they are: version managers' shims go by the name that they were called by. */
  path: string;
  /** The environment in which the program can start. */
  env: Environment;
}

export function findProgram(program: string, env: Environment): Promise<string | null> {
  return which(program, { path: env.PATH, nothrow: true });
}

/** Finds a program and its interpreter, or says which is missing. Discovery and launch both ask here, so they agree. */
export async function locate(program: string, env: Environment): Promise<Located> {
  const name = basename(program);
  const path = await findProgram(program, env);
  if (!path && program.includes("/") && existsSync(program)) {
    throw new ComputerError(
      "program_not_executable",
      `The program "${name}" is not executable. Mend that with chmod +x.`,
    );
  }
  if (!path) throw new ComputerError("program_missing", `The program "${name}" was not found. Install it.`);

  const [interpreter, viaEnv] = await interpreterOf(path);
  if (!interpreter) return { path, env };
  if (!existsSync(interpreter)) throw interpreterMissing(name, interpreter);
  if (!viaEnv) return { path, env };
  // A version manager keeps each `node` beside the programs that were installed for it.
  const isBeside = existsSync(join(dirname(path), viaEnv));
  if (isBeside) return { path, env: { ...env, PATH: dirname(path) + delimiter + env.PATH } };
  if (!(await findProgram(viaEnv, env))) throw interpreterMissing(name, viaEnv);
  return { path, env };
}

/** The program on a script's first line, and the one that it looks up if that is `env`. */
async function interpreterOf(path: string): Promise<[string?, string?]> {
  const start = await text(createReadStream(path, { end: 511 })).catch(() => "");
  const [interpreter, ...words] = /^#![ \t]*([^\n]+)/.exec(start)?.[1]?.split(/[ \t]+/) ?? [];
  return basename(interpreter ?? "") === "env"
    ? [interpreter, words.find((word) => !/^-|=/.test(word))]
    : [interpreter];
}

function interpreterMissing(script: string, interpreter: string): ComputerError {
  const message = interpreter.endsWith("\r")
    ? `The interpreter of "${script}" was not found, because its lines end in CRLF. Save it with LF.`
    : `The interpreter "${basename(interpreter)}", which "${script}" needs, was not found. Install it.`;
  return new ComputerError("interpreter_missing", message);
}
