import { uint8ArrayToBase64 } from "uint8array-extras";
import { MiB } from "../../wire/limits.ts";
import type { ImageBlock } from "./draft.ts";

export const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/** The largest image that still fits in a request once it is encoded as base64. */
const LARGEST_IMAGE = 16 * MiB;

export async function readImage(file: File): Promise<ImageBlock> {
  if (!IMAGE_TYPES.includes(file.type)) throw new Error(`${file.name} is not a PNG, JPEG, GIF or WebP image.`);
  if (file.size > LARGEST_IMAGE)
    throw new Error(`${file.name} is over ${LARGEST_IMAGE / MiB} MiB. Attach a smaller copy.`);
  return { type: "image", mimeType: file.type, data: uint8ArrayToBase64(new Uint8Array(await file.arrayBuffer())) };
}
