/** The free plan has 100,000 requests a day, so the console asks only as often as somebody is looking. */
import { focusManager, onlineManager } from "@tanstack/react-query";
import { useEffect, useSyncExternalStore } from "react";

const ATTENTION_SPAN_MS = 60_000;
let lastInputAt = Date.now();

for (const type of ["pointerdown", "keydown", "wheel"]) {
  addEventListener(type, () => (lastInputAt = Date.now()), { passive: true });
}

/** Nothing is polled while the page is hidden. */
export const polling = {
  /** For the screen's main content. It slows down when the person has not touched the page for a while. */
  foreground: { refetchInterval: (): number => (Date.now() - lastInputAt < ATTENTION_SPAN_MS ? 3000 : 10_000) },
  /** For the sidebar and the inbox's count. */
  background: { refetchInterval: 30_000 },
};

export function useOnline(): boolean {
  return useSyncExternalStore(onlineManager.subscribe, () => onlineManager.isOnline());
}

export function useWatching(): boolean {
  const online = useOnline();
  return useSyncExternalStore(focusManager.subscribe, () => focusManager.isFocused()) && online;
}

/**
 * Calls `follow` while the page is visible and online, and aborts it otherwise. A run with a viewer stores its output
 * twenty times as often, so a hidden page should not count as one.
 */
export function useWhileWatching(follow: (signal: AbortSignal) => unknown): void {
  const watching = useWatching();
  useEffect(() => {
    if (!watching) return;
    const controller = new AbortController();
    follow(controller.signal);
    return () => controller.abort();
  }, [follow, watching]);
}
