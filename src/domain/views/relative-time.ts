const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

/** Such as "3 hours ago", or in the narrow style "3h ago". */
export function relativeTime(at: string, now: number, style: Intl.RelativeTimeFormatStyle = "long"): string {
  const fromNowMs = Date.parse(at) - now;
  const [unit, unitMs] = UNITS.find(([, ms]) => Math.abs(fromNowMs) >= ms) ?? [];
  if (unit) return new Intl.RelativeTimeFormat("en", { style }).format(Math.trunc(fromNowMs / unitMs), unit);
  return fromNowMs > 5000 ? "in under a minute" : "just now";
}
