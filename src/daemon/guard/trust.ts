/** Which folders may run commands of their own, such as hooks and MCP servers, as an agent starts in them. */
import { randomUUID } from "node:crypto";
import { realpath } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { readJsonFile } from "../../client/read-json-file.ts";
import { writeSecretFile } from "../../client/write-secret-file.ts";
import { textContent } from "../../domain/views/tool-calls.ts";
import type { PermissionOption, ToolCall } from "../../wire/content.ts";
import type { Outcome } from "../../wire/interactions.ts";
import type { AgentPlace, FolderCommands } from "../drivers/driver.ts";
import { isInside } from "../workspace/paths.ts";
import { ancestorsOf, repositoryOf } from "./repository.ts";

const TrustFile = z.object({ folders: z.record(z.string(), z.boolean()) });

const OPTIONS: PermissionOption[] = [
  { optionId: "allow", name: "Trust this folder", kind: "allow_once" },
  { optionId: "reject", name: "Not now", kind: "reject_once" },
  { optionId: "reject_always", name: "Never, and don't ask again", kind: "reject_always" },
];

/** The folder that an answer is about: a repository with all its worktrees, or else the directory itself. */
export async function trustedUnit(directory: string): Promise<string> {
  const real = await realpath(directory);
  return (await repositoryOf(real))?.main ?? real;
}

/** People's answers. The file is read each time, because `runhold trust` changes it under a running daemon. */
export class FolderTrust {
  readonly #path: string;
  #lastWrite = Promise.resolve();

  constructor(folder: string) {
    this.#path = join(folder, "trust.json");
  }

  async all(): Promise<Record<string, boolean>> {
    return (await readJsonFile(this.#path, TrustFile))?.folders ?? {};
  }

  /** With `trusted` undefined, the answer is forgotten. */
  set(folder: string, trusted: boolean | undefined): Promise<void> {
    const write = async (): Promise<void> =>
      writeSecretFile(this.#path, { folders: { ...(await this.all()), [folder]: trusted } });
    this.#lastWrite = this.#lastWrite.then(write, write);
    return this.#lastWrite;
  }

  /** The folder, if it has commands of its own that must not run. A person is asked unless they have answered before. */
  async distrusted(
    commands: FolderCommands,
    place: AgentPlace,
    ask: (call: ToolCall, options: PermissionOption[]) => Promise<Outcome>,
  ): Promise<string | undefined> {
    const [workdir, home] = await Promise.all([realpath(place.workdir), realpath(place.home).catch(() => place.home)]);
    // What is in the home, or above it, is the user's own.
    const directories = ancestorsOf(workdir).filter((directory) => !isInside(directory, home));
    const found = (await Promise.all(directories.map(commands.in))).flat();
    if (found.length === 0) return undefined;

    const folder = await trustedUnit(workdir);
    const answers = await this.all();
    const answer = ancestorsOf(folder)
      .map((directory) => answers[directory])
      .find((given) => given !== undefined);
    if (answer !== undefined) return answer ? undefined : folder;
    // A trusted directory above a repository does not count, or trusting the home once would trust every later clone.
    const byUser = await commands.trustedByUser(place);
    if (byUser.some((trusted) => (isInside(trusted, workdir) ? isInside(folder, trusted) : trusted === folder)))
      return undefined;

    const title = `Trust ${folder}? Its settings run commands as the agent starts.`;
    const content = [textContent(found.join("\n"))];
    const outcome = await ask({ toolCallId: randomUUID(), kind: "other", title, content }, OPTIONS);
    const chosen = "optionId" in outcome && outcome.optionId;
    if (chosen === "allow" || chosen === "reject_always") await this.set(folder, chosen === "allow");
    return chosen === "allow" ? undefined : folder;
  }
}
