import { join } from "shlex";
import * as z from "zod";
import type { ToolCall } from "../../wire/content.ts";

/** What rules are matched against. */
export interface Action {
  kind?: string;
  command?: string;
  paths: string[];
  /** The directory in which the command runs, if the call names one. */
  cwd?: string;
  /** The call also asks for more than its command or paths say, such as to leave the agent's own sandbox. */
  widens?: boolean;
}

const optionalText = z.string().optional().catch(undefined);

/** The fields in which agents name a command, its directory or a file. */
const ToolInput = z
  .looseObject({
    command: z
      .union([z.string(), z.array(z.string()).transform((words) => join(words))])
      .optional()
      .catch(undefined),
    cwd: optionalText,
    workdir: optionalText,
    directory: optionalText,
    dir_path: optionalText,
    path: optionalText,
    file_path: optionalText,
    filePath: optionalText,
    notebook_path: optionalText,
  })
  .catch({});

const WIDENING_FIELDS = ["dangerouslyDisableSandbox", "additionalPermissions", "grantRoot", "env"];

const isGiven = (value: unknown): boolean =>
  Boolean(value) && (typeof value !== "object" || JSON.stringify(value).length > 2);

/** The command and paths that a tool call declares. Its title is free text, so rules are never matched against it. */
export function actionOf(call: ToolCall): Action {
  const input = ToolInput.parse(call.rawInput);
  const located = [...(call.locations ?? []), ...(call.content ?? [])].map(({ path }) => path);
  const named = [input.path, input.file_path, input.filePath, input.notebook_path];
  return {
    kind: call.kind ?? undefined,
    command: input.command,
    paths: [...new Set([...located, ...named].filter((path) => path !== undefined))],
    cwd: input.cwd ?? input.workdir ?? input.directory ?? input.dir_path,
    widens: WIDENING_FIELDS.some((field) => isGiven(input[field])),
  };
}
