import { navigate } from "wouter/use-browser-location";

/** Changes the address without adding a step to Back. An empty value takes the parameter out. */
export function setSearchParam(name: string, value: string): void {
  const url = new URL(location.href);
  if (value) url.searchParams.set(name, value);
  else url.searchParams.delete(name);
  navigate(url, { replace: true });
}
