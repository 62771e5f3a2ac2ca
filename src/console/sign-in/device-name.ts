/** The order matters, because a user agent also names older browsers: Edge's has "Chrome" and "Safari" in it. */
const BROWSERS = { Edge: /Edg/, Firefox: /Firefox|FxiOS/, Chrome: /Chrome|CriOS/, Safari: /Safari/ };
const SYSTEMS = { iPhone: /iPhone/, iPad: /iPad/, Android: /Android/, Mac: /Mac/, Windows: /Windows/, Linux: /Linux/ };

/** Names this browser's token, so that a person knows which one to revoke. */
export function deviceName(): string {
  const match = (names: Record<string, RegExp>): string | undefined =>
    Object.entries(names).find(([, pattern]) => pattern.test(navigator.userAgent))?.[0];
  return [match(BROWSERS) ?? "Browser", match(SYSTEMS)].filter(Boolean).join(" on ");
}
