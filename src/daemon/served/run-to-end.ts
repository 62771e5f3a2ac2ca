import * as z from "zod";
import type { OpenTerminal, TerminalRequest } from "./terminal.ts";

const ExitStatus = z.object({ exitCode: z.int().nullish(), signal: z.string().nullish() });

/** Runs a command of Runhold's own in a terminal, and resolves with how it failed, as the end of a sentence. */
export async function runToEnd(
  open: OpenTerminal,
  request: TerminalRequest,
  signal: AbortSignal,
  show: (text: string) => Promise<void>,
): Promise<string | undefined> {
  const terminal = await open({ ...request, outputByteLimit: 0 }, show);
  const kill = (): void => void terminal.kill();
  if (signal.aborted) kill();
  signal.addEventListener("abort", kill);
  try {
    const exit = ExitStatus.parse(await terminal.wait_for_exit());
    if (exit.exitCode === 0) return undefined;
    return exit.signal ? `was killed by ${exit.signal}` : `exited with code ${exit.exitCode}`;
  } finally {
    signal.removeEventListener("abort", kill);
    await terminal.release();
  }
}
