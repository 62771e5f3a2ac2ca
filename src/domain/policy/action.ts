import { quote } from "shell-quote";
import * as z from "zod";
import type { ToolCall } from "../../wire/content.ts";
import type { Action } from "./judge.ts";

const optionalText = z.string().optional().catch(undefined);

/** The fields in which agents name a command or a file. */
const ToolInput = z
  .object({
    command: z
      .union([z.string(), z.array(z.string()).transform(quote)])
      .optional()
      .catch(undefined),
    path: optionalText,
    file_path: optionalText,
    notebook_path: optionalText,
  })
  .catch({});

/** The command and paths that a tool call declares. Its title is free text, so rules are never matched against it. */
export function actionOf(call: ToolCall): Action {
  const { command, ...named } = ToolInput.parse(call.rawInput);
  const located = [...(call.locations ?? []), ...(call.content ?? [])].map(({ path }) => path);
  const paths = [...located, ...Object.values(named)].filter((path) => path !== undefined);
  return { kind: call.kind ?? undefined, command, paths: [...new Set(paths)] };
}
