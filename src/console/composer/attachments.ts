import { uint8ArrayToBase64 } from "uint8array-extras";
import { attachmentBlock } from "../../domain/attachment.ts";
import { sizeOf } from "../../domain/size.ts";
import type { PromptBlock } from "../../wire/content.ts";
import { KiB, limits, MiB } from "../../wire/limits.ts";

const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/** Models see no more detail than this, and a phone's photo has several times as much. */
const LONGEST_SIDE = 2048;
/** A file of up to this size goes as it is, so a screenshot keeps its sharp text. */
const SMALL_IMAGE = 500 * KiB;

/** The blocks for files that join those of a draft. An image goes to the model, and any other file to its computer. */
export async function readAttachments(files: File[], attached: PromptBlock[]): Promise<PromptBlock[]> {
  const blocks: PromptBlock[] = [];
  let room = limits.attachmentBytes - (sizeOf(attached) * 3) / 4;
  for (const file of files) {
    const isImage = IMAGE_TYPES.includes(file.type);
    // Redrawing a GIF would keep only its first frame.
    const content = isImage && file.size > SMALL_IMAGE && file.type !== "image/gif" ? await scaledDown(file) : file;
    room -= content.size;
    if (room < 0) {
      const limit = `A prompt's files may have ${limits.attachmentBytes / MiB} MiB in all`;
      throw new Error(`${limit}, and ${file.name} passes that. Attach a smaller copy.`);
    }
    const data = uint8ArrayToBase64(new Uint8Array(await content.arrayBuffer()));
    blocks.push(
      isImage ? { type: "image", mimeType: content.type, data } : attachmentBlock(file.name, file.type, data),
    );
  }
  return blocks;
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
