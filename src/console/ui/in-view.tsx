import { type ReactNode, useEffect, useEffectEvent, useRef } from "react";

/** Calls `onNear` when its content comes within a screen's height of what its scroller shows, or starts there. */
export function InView({ onNear, children }: { onNear(): void; children?: ReactNode }): ReactNode {
  const ref = useRef<HTMLDivElement>(null);
  const near = useEffectEvent(onNear);
  useEffect(() => {
    const element = ref.current as HTMLElement;
    const observer = new IntersectionObserver((changes) => changes.at(-1)?.isIntersecting && near(), {
      root: element.closest(".scroller"),
      rootMargin: "100% 0px",
    });
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return <div ref={ref}>{children}</div>;
}
