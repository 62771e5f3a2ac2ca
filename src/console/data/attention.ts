/** The free plan has 100,000 requests a day, so the console asks only while somebody is looking. */
import { focusManager, onlineManager } from "@tanstack/react-query";
import { useEffect, useSyncExternalStore } from "react";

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
