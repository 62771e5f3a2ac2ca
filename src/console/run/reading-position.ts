import { type RefObject, useCallback, useLayoutEffect, useRef, useState } from "react";

/** This near to the end counts as being there. */
const NEAR_END_PX = 32;

/** A press on one of these adds content that the reader means to look at. */
const UNFOLDERS = "details:not([open]) > summary, .elision, .diff > button";

export interface ReadingPosition {
  scroller: RefObject<HTMLElement | null>;
  /** The view keeps to the end as the content grows. */
  following: boolean;
  follow(): void;
  leaveEnd(): void;
}

/** An entry that is being read, and where it was on the screen. */
interface Anchor {
  entry: Element;
  top: number;
}

/** The first entry is no anchor while there is another, since earlier entries may complete it. */
function anchorIn(view: HTMLElement): Anchor | undefined {
  const [first, ...entries] = view.querySelectorAll(".entry");
  const { top } = view.getBoundingClientRect();
  const entry = entries.find((it) => it.getBoundingClientRect().bottom > top) ?? first;
  return entry && { entry, top: entry.getBoundingClientRect().top };
}

/** Follows a growing conversation until the reader scrolls up or unfolds something, and again once they return. */
export function useReadingPosition(): ReadingPosition {
  const scroller = useRef<HTMLElement>(null);
  const [following, render] = useState(true);
  // Observers run between renders, and need these at once.
  const last = useRef({
    following,
    top: 0,
    firstEntry: null as Element | null,
    anchor: undefined as Anchor | undefined,
  }).current;
  const setFollowing = useCallback(
    (value: boolean) => {
      last.following = value;
      render(value);
    },
    [last],
  );

  useLayoutEffect(() => {
    const view = scroller.current as HTMLElement;
    function onScroll(): void {
      const isAtEnd = view.scrollHeight - view.scrollTop - view.clientHeight < NEAR_END_PX;
      if (isAtEnd && !view.querySelector('[data-more="later"]')) setFollowing(true);
      else if (view.scrollTop < last.top) setFollowing(false);
      last.top = view.scrollTop;
      last.anchor = last.following ? undefined : anchorIn(view);
    }
    function onClick({ target }: Event): void {
      if ((target as Element).closest(UNFOLDERS)) setFollowing(false);
    }
    const observer = new ResizeObserver(() => {
      // The reader may have moved in this very frame, before their scroll event.
      onScroll();
      if (last.following) view.scrollTop = view.scrollHeight;
      last.top = view.scrollTop;
    });
    for (const element of [view, ...view.children]) observer.observe(element);
    const listening = new AbortController();
    view.addEventListener("scroll", onScroll, { passive: true, signal: listening.signal });
    view.addEventListener("click", onClick, { signal: listening.signal });
    return () => {
      observer.disconnect();
      listening.abort();
    };
  }, [last, setFollowing]);

  // Earlier entries must not move what is being read. Not every browser sees to that, and none does at the very top.
  useLayoutEffect(() => {
    const view = scroller.current as HTMLElement;
    const firstEntry = view.querySelector(".entry");
    const { anchor } = last;
    if (anchor?.entry.isConnected && !last.following && firstEntry !== last.firstEntry)
      view.scrollTop += anchor.entry.getBoundingClientRect().top - anchor.top;
    last.firstEntry = firstEntry;
  });

  function follow(): void {
    setFollowing(true);
    scroller.current?.scrollTo(0, scroller.current.scrollHeight);
  }

  return { scroller, following, follow, leaveEnd: () => setFollowing(false) };
}
