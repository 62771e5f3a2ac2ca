import type { ReactNode } from "react";

export interface Bar {
  key: string;
  name: string;
  /** Undefined where it is unknown, which is drawn hatched and not as zero. */
  value: number | undefined;
  text: string;
}

/** With more bars than this, only the first and the last are named. */
const MOST_NAMED = 7;

/** The table beside it has the same figures, for those who cannot see it. */
export function UsageChart({ bars, title }: { bars: Bar[]; title: string }): ReactNode {
  const most = Math.max(...bars.map(({ value = 0 }) => value));
  const named = bars.length <= MOST_NAMED ? bars : bars.filter((_, index) => index === 0 || index === bars.length - 1);
  return (
    <figure className="card usage-chart">
      <figcaption>
        <strong>{title}</strong>
        {most > 0 && <small>Highest: {bars.find(({ value }) => value === most)?.text}</small>}
      </figcaption>
      <div className="usage-bars" aria-hidden>
        {bars.map(({ key, name, value, text }) => (
          <div key={key} title={`${name}: ${text}`}>
            {value !== 0 && (
              <span data-unknown={value === undefined} style={{ height: `${value ? (100 * value) / most : 100}%` }} />
            )}
          </div>
        ))}
      </div>
      <div className="usage-names" data-all={named === bars} aria-hidden>
        {named.map(({ key, name }) => (
          <small key={key} className="clip">
            {name}
          </small>
        ))}
      </div>
    </figure>
  );
}
