import type { PromptBlock } from "../../wire/content.ts";
import { ComputerError } from "../../wire/errors.ts";

export type PromptPart = { type: "text"; text: string } | { type: "image"; mimeType: string; data: string };

/** Reduces an ACP block to what every model takes. What cannot be reduced is refused, never left out. */
export function partOf(block: PromptBlock): PromptPart {
  switch (block.type) {
    case "text":
      return { type: "text", text: block.text };
    case "image":
      return { type: "image", mimeType: block.mimeType, data: block.data };
    case "resource_link":
      return { type: "text", text: `[${block.name}](${block.uri})` };
    case "resource": {
      const { uri, text, blob, mimeType } = block.resource;
      if (typeof text === "string") {
        return { type: "text", text: `<resource uri=${JSON.stringify(uri)}>\n${text}\n</resource>` };
      }
      if (typeof blob === "string" && typeof mimeType === "string" && mimeType.startsWith("image/")) {
        return { type: "image", mimeType, data: blob };
      }
    }
  }
  const what = block.type === "audio" ? "audio" : "a binary file";
  throw new ComputerError("unsupported_prompt", `This agent cannot take ${what} in a prompt. Send text or images.`);
}
