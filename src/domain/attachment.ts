import { decode } from "ufo";
import type { PromptBlock } from "../wire/content.ts";

const SCHEME = "attachment:///";

/** A file as it goes in a prompt. The computer saves it, and tells the agent where. */
export function attachmentBlock(name: string, mimeType: string, base64: string): PromptBlock {
  const uri = SCHEME + encodeURIComponent(name);
  return { type: "resource", resource: { uri, mimeType: mimeType || "application/octet-stream", blob: base64 } };
}

/** What to call a resource. Only Runhold's own addresses say less than their file's name. */
export function attachmentName(uri: string): string {
  return uri.startsWith(SCHEME) ? decode(uri.slice(SCHEME.length)) : uri;
}
