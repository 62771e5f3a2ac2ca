import { useState } from "react";
import type { Entry } from "./entries.ts";

/** The page holds this many entries while it follows the end, and this many more for each step away from there. */
const PAGE_ENTRIES = 60;

/** The entries around one of them. Without `after`, they go on to the end. */
interface Range {
  id?: string;
  before: number;
  after?: number;
}

export interface ShownEntries {
  shown: Entry[];
  hasEarlier: boolean;
  hasLater: boolean;
  showEarlier(): void;
  showLater(): void;
  showFrom(id: string): void;
}

/** Old entries leave the page only while it follows the end, so that nothing moves under a reader. */
export function useShownEntries(entries: Entry[], following: boolean): ShownEntries {
  const [range, setRange] = useState<Range>();
  const anchor = entries.findIndex(({ id }) => id === range?.id);
  const start = Math.max(0, range ? anchor - range.before : entries.length - PAGE_ENTRIES);
  const end = range?.after === undefined ? entries.length : anchor + range.after;
  const shown = entries.slice(start, end);
  // A long turn's opening is shown above its latest part, and moves up when an earlier part is loaded. An item stays.
  const firstItem = shown.findIndex((entry) => "item" in entry);
  const current = range ?? { id: shown[firstItem]?.id, before: Math.max(0, firstItem) };

  const [wasFollowing, setWasFollowing] = useState(following);
  if (following !== wasFollowing) {
    setWasFollowing(following);
    setRange(following ? undefined : current);
  } else if (range?.after !== undefined && end >= entries.length) setRange({ ...range, after: undefined });

  return {
    shown,
    hasEarlier: start > 0,
    hasLater: end < entries.length,
    showEarlier: () => setRange((now = current) => ({ ...now, before: now.before + PAGE_ENTRIES })),
    showLater: () => setRange((now = current) => ({ ...now, after: now.after && now.after + PAGE_ENTRIES })),
    showFrom: (id) => setRange({ id, before: 0, after: PAGE_ENTRIES }),
  };
}
