import type { PromptCommand } from "../domain/run/commands.ts";
import { titleFrom } from "../domain/run/reduce.ts";
import { sizeOf } from "../domain/size.ts";
import { KiB } from "../wire/limits.ts";
import type { Platform } from "./env.ts";
import { jsonStream } from "./json-stream.ts";

const LONG_PROMPT = 256 * KiB;

/**
 * Streams a long prompt to its run, which stores it beside the log. The command then has only the prompt's first words,
 * so that deciding, storing and indexing it never copies the rest.
 */
export async function storeIfLong(platform: Platform, runId: string, command: PromptCommand): Promise<PromptCommand> {
  if (sizeOf(command.prompt) <= LONG_PROMPT) return command;
  const storedPrompt = await platform.run(runId).storePrompt(jsonStream(command.prompt));
  return { ...command, prompt: [{ type: "text", text: titleFrom(command.prompt) ?? "" }], storedPrompt };
}
