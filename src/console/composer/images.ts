import { uint8ArrayToBase64 } from "uint8array-extras";
import { KiB, MiB } from "../../wire/limits.ts";
import type { ImageBlock } from "./draft.ts";

export const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/** The largest image that still fits in a request once it is encoded as base64. */
const LARGEST_IMAGE = 16 * MiB;
/** Models see no more detail than this, and a phone's photo has several times as much. */
const LONGEST_SIDE = 2048;
/** A file of up to this size goes as it is, so a screenshot keeps its sharp text. */
const SMALL_IMAGE = 500 * KiB;

export async function readImage(file: File): Promise<ImageBlock> {
  if (!IMAGE_TYPES.includes(file.type)) throw new Error(`${file.name} is not a PNG, JPEG, GIF or WebP image.`);
  // Redrawing a GIF would keep only its first frame.
  const image = file.size <= SMALL_IMAGE || file.type === "image/gif" ? file : await scaledDown(file);
  if (image.size > LARGEST_IMAGE)
    throw new Error(`${file.name} is over ${LARGEST_IMAGE / MiB} MiB. Attach a smaller copy.`);
  return { type: "image", mimeType: image.type, data: uint8ArrayToBase64(new Uint8Array(await image.arrayBuffer())) };
}

async function scaledDown(file: File): Promise<Blob> {
  const bitmap = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} cannot be read as an image. It may be damaged.`);
  });
  const scale = Math.min(1, LONGEST_SIDE / Math.max(bitmap.width, bitmap.height));
  const canvas = new OffscreenCanvas(Math.ceil(bitmap.width * scale), Math.ceil(bitmap.height * scale));
  const context = canvas.getContext("2d") as OffscreenCanvasRenderingContext2D;
  // JPEG has no transparency, and would show it as black.
  context.fillStyle = "white";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  bitmap.close();
  const smaller = await canvas.convertToBlob({ type: "image/jpeg", quality: 0.85 });
  return smaller.size < file.size ? smaller : file;
}
