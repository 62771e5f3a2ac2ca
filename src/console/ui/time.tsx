import { type ReactNode, useEffect, useState } from "react";
import { relativeTime } from "../../domain/views/relative-time.ts";
import { formatDate } from "./format.ts";

export function Time({ at }: { at: string }): ReactNode {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick(Date.now()), 30_000);
    return () => clearInterval(timer);
  }, []);
  return (
    <time dateTime={at} title={formatDate(at)}>
      {relativeTime(at, Date.now(), "narrow")}
    </time>
  );
}
