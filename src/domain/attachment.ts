import type { PromptBlock } from "../wire/content.ts";

/** A file as it goes in a prompt. The computer saves it, and tells the agent where. */
export function attachmentBlock(name: string, mimeType: string, base64: string): PromptBlock {
  const uri = `attachment:///${encodeURIComponent(name)}`;
  return { type: "resource", resource: { uri, mimeType: mimeType || "application/octet-stream", blob: base64 } };
}
