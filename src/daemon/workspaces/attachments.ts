import { mkdir, mkdtemp, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import filenamify from "filenamify";
import { decode } from "ufo";
import type { PromptBlock } from "../../wire/content.ts";
import { ComputerError, messageOf } from "../../wire/errors.ts";
import { KiB } from "../../wire/limits.ts";

/** Text up to this length also stays in the prompt, which spares the agent a read. */
const LONGEST_INLINE_TEXT = 32 * KiB;

/** Saves the files of a prompt under `folder`, and gives the prompt with a link to each. */
export async function saveAttachments(
  folder: string,
  prompt: PromptBlock[],
  fromEditor: boolean,
): Promise<PromptBlock[]> {
  const blocks: PromptBlock[] = [];
  for (const block of prompt) {
    // An editor sends its open files and selections as text, perhaps with edits that are not saved.
    if (block.type !== "resource" || (fromEditor && "text" in block.resource)) {
      blocks.push(block);
      continue;
    }
    const { uri, text, blob, mimeType } = block.resource;
    const isText = typeof text === "string";
    const isShown = isText ? text.length <= LONGEST_INLINE_TEXT : /^image\/(png|jpeg|gif|webp)$/.test(String(mimeType));
    if (isShown) blocks.push(block);
    const name = nameIn(uri);
    const path = await saveFile(folder, name, isText ? text : Buffer.from(String(blob), "base64"));
    blocks.push({ type: "resource_link", uri: pathToFileURL(path).href, name, mimeType });
  }
  return blocks;
}

/** The name is only a hint. Each file gets a new folder, so that no name can replace a file or lead elsewhere. */
export async function saveFile(folder: string, name: string, content: string | Buffer): Promise<string> {
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const path = join(await mkdtemp(`${folder}/`), name);
    await writeFile(path, content, { flag: "wx" });
    return path;
  } catch (error) {
    throw new ComputerError("disk_failed", `The file ${name} could not be saved on the computer: ${messageOf(error)}`);
  }
}

function nameIn(uri: string): string {
  const last =
    decode(uri.replace(/[?#].*/s, ""))
      .split(/[/\\:]/)
      .findLast(Boolean) ?? "";
  // A name may have 255 bytes, and a character up to four. A space would be escaped in the link that the model reads.
  return filenamify(last.replace(/[\s%()[\]]+/g, "_"), { replacement: "_", maxLength: 60 }) || "attachment";
}
