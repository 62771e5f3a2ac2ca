/** ACP lets an optional field be null, but some clients take null for a value. `_meta` is passed on as it is. */
export function withoutNulls<T>(value: T): T {
  if (Array.isArray(value)) return value.map(withoutNulls) as T;
  if (typeof value !== "object" || value === null) return value;
  const fields = Object.entries(value).filter(([, field]) => field !== null);
  return Object.fromEntries(fields.map(([name, field]) => [name, name === "_meta" ? field : withoutNulls(field)])) as T;
}
