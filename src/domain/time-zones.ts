/** What a zone's clocks show, from the runtime's own data. Times and offsets are in milliseconds. */
const MINUTE_MS = 60_000;
/** No zone changes its clocks, and changes them back, within this long. */
const WEEK_MS = 7 * 24 * 60 * MINUTE_MS;

export function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}

/** A computer whose `TZ` is no zone's name keeps its clock in UTC. */
export function localTimeZone(): string {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  return timeZone && isTimeZone(timeZone) ? timeZone : "UTC";
}

export function notATimeZone(typed: string): string {
  return `"${typed}" is not a time zone. Name one such as Europe/Berlin, America/New_York or UTC.`;
}

/** How far a zone's clocks are ahead of UTC at a time. */
export function offsetsOf(timeZone: string): (time: number) => number {
  const format = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" });
  return (time) => {
    const [, sign = "+", hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(format.format(time)) ?? [];
    return Number(`${sign}1`) * (60 * Number(hours) + Number(minutes)) * MINUTE_MS;
  };
}

export interface OffsetSpan {
  from: number;
  offset: number;
}

/** The offset at `from`, and each that follows it up to `to`. */
export function offsetSpans(timeZone: string, from: number, to: number): OffsetSpan[] {
  const offsetAt = offsetsOf(timeZone);
  const spans = [{ from, offset: offsetAt(from) }];
  for (let week = from; week < to; week += WEEK_MS) {
    const offset = offsetAt(week + WEEK_MS);
    if (offset === spans.at(-1)?.offset) continue;
    let [before, after] = [week, week + WEEK_MS];
    while (after - before > 1) {
      const middle = Math.floor((before + after) / 2);
      if (offsetAt(middle) === offset) after = middle;
      else before = middle;
    }
    spans.push({ from: after, offset });
  }
  return spans;
}
