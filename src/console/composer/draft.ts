import { queryOptions, useQuery } from "@tanstack/react-query";
import { del, get, set } from "idb-keyval";
import { useRef } from "react";
import useLocalStorageState from "use-local-storage-state";
import type { PromptBlock } from "../../wire/content.ts";
import { cache } from "../data/client.ts";

export type ImageBlock = { type: "image"; mimeType: string; data: string };

export interface ComposerDraft {
  text: string;
  images: ImageBlock[];
  isEmpty: boolean;
  setText(text: string): void;
  setImages(change: (images: ImageBlock[]) => ImageBlock[]): void;
  /** Sends the draft, and clears it once the service has it. Retrying after a failure never sends the prompt twice. */
  send<Result>(deliver: (prompt: PromptBlock[], idempotencyKey: string) => Promise<Result>): Promise<Result>;
  /** Hands what has been typed since to another draft. */
  moveTextTo(name: string): void;
}

const NO_IMAGES: ImageBlock[] = [];

/** What each draft was last sent as, for as long as the service has not confirmed it. */
const unconfirmed = new Map<string, { text: string; images: ImageBlock[]; key: string }>();

/** A draft outlives its screen and the page. Images are too large for local storage, and are kept in IndexedDB. */
export function useDraft(name: string): ComposerDraft {
  const storageKey = `draft ${name}`;
  const [text = "", store, { removeItem }] = useLocalStorageState<string>(storageKey);
  const latestText = useRef(text);
  latestText.current = text;
  const kept = queryOptions({
    queryKey: [storageKey],
    queryFn: async () => (await get<ImageBlock[]>(storageKey)) ?? NO_IMAGES,
    staleTime: "static",
    structuralSharing: false,
  });
  const images = useQuery(kept).data ?? NO_IMAGES;

  function setText(value: string): void {
    latestText.current = value;
    if (value) store(value);
    else removeItem();
  }

  const setImages: ComposerDraft["setImages"] = (change) => {
    const changed = cache.setQueryData(kept.queryKey, (now = NO_IMAGES) => change(now));
    // A browser that will not store them still has them for as long as the page is open.
    (changed?.length ? set(storageKey, changed) : del(storageKey)).catch(() => {});
  };

  const send: ComposerDraft["send"] = async (deliver) => {
    const last = unconfirmed.get(name);
    const isRetry = last?.text === text && last.images === images;
    const key = isRetry ? last.key : crypto.getRandomValues(new Uint32Array(4)).join("-");
    unconfirmed.set(name, { text, images, key });
    const words: PromptBlock[] = text.trim() ? [{ type: "text", text: text.trim() }] : [];
    const result = await deliver([...words, ...images], key);
    unconfirmed.delete(name);
    // What was typed meanwhile stays.
    setText(latestText.current.startsWith(text) ? latestText.current.slice(text.length) : latestText.current);
    setImages((now) => now.filter((image) => !images.includes(image)));
    return result;
  };

  function moveTextTo(other: string): void {
    if (latestText.current) localStorage.setItem(`draft ${other}`, JSON.stringify(latestText.current));
    setText("");
  }

  return { text, images, isEmpty: !text.trim() && images.length === 0, setText, setImages, send, moveTextTo };
}
