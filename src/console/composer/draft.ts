import { useRef, useState } from "react";
import useLocalStorageState from "use-local-storage-state";
import type { PromptBlock } from "../../wire/content.ts";

export type ImageBlock = { type: "image"; mimeType: string; data: string };

export interface ComposerDraft {
  text: string;
  images: ImageBlock[];
  isEmpty: boolean;
  setText(text: string): void;
  setImages(change: (images: ImageBlock[]) => ImageBlock[]): void;
  /** Sends the draft, and clears it once the service has it. Retrying after a failure never sends the prompt twice. */
  send<Result>(deliver: (prompt: PromptBlock[], idempotencyKey: string) => Promise<Result>): Promise<Result>;
}

/** The text outlives the page. Images are too large for the browser's storage, and do not. */
export function useDraft(name: string): ComposerDraft {
  const [text = "", store, { removeItem }] = useLocalStorageState<string>(`draft ${name}`);
  const [images, setImages] = useState<ImageBlock[]>([]);
  const latestText = useRef(text);
  latestText.current = text;
  const unconfirmed = useRef<{ text: string; images: ImageBlock[]; key: string }>(undefined);
  const setText = (value: string): void => (value ? store(value) : removeItem());

  const send: ComposerDraft["send"] = async (deliver) => {
    if (unconfirmed.current?.text !== text || unconfirmed.current.images !== images) {
      unconfirmed.current = { text, images, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    }
    const words: PromptBlock[] = text.trim() ? [{ type: "text", text: text.trim() }] : [];
    const result = await deliver([...words, ...images], unconfirmed.current.key);
    unconfirmed.current = undefined;
    // What was typed meanwhile stays.
    setText(latestText.current.startsWith(text) ? latestText.current.slice(text.length) : latestText.current);
    setImages((now) => now.filter((image) => !images.includes(image)));
    return result;
  };

  return { text, images, isEmpty: !text.trim() && images.length === 0, setText, setImages, send };
}
