import { useEffect } from "react";
import { navigate } from "wouter/use-browser-location";
import { lastRunList } from "../runs/last-list.ts";

const shortcuts = new Map<string, () => void>([
  ["i", () => navigate("/")],
  ["r", () => navigate(lastRunList.get())],
  ["n", () => navigate("/new")],
  ["/", () => document.querySelector<HTMLElement>("main input[type=search], main textarea")?.focus()],
]);

function onKeyDown(event: KeyboardEvent): void {
  const shortcut = shortcuts.get(event.key);
  const isTaken = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
  if (!shortcut || isTaken || event.metaKey || event.ctrlKey || event.altKey) return;
  event.preventDefault();
  shortcut();
}

export function useShortcuts(): void {
  useEffect(() => {
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);
}
