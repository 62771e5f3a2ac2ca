/** Who this browser is signed in as. All of its tabs share one cookie, so a sign-in in one changes the others. */
import { clear } from "idb-keyval";
import type { Me } from "../../wire/access.ts";
import { api, cache, refresh, signInChange } from "./client.ts";

const otherTabs = new BroadcastChannel("sign-in");
otherTabs.onmessage = () => refresh({ queryKey: ["me"] });

export function tellOtherTabs(): void {
  otherTabs.postMessage(null);
}

/** Clears drafts and remembered choices, so that the next person to use this browser cannot read them. */
export async function forgetUser(): Promise<void> {
  localStorage.clear();
  sessionStorage.clear();
  await clear();
}

/** Drops what was loaded with another token, and what was kept for another user. */
export async function beginSession(me: Me): Promise<Me> {
  if (![null, me.user].includes(localStorage.getItem("user"))) await forgetUser();
  localStorage.setItem("user", me.user);
  if (cache.getQueryData<Me | null>(["me"])?.tokenId !== me.tokenId)
    cache.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== "me" });
  return me;
}

export async function fetchMe(): Promise<Me | null> {
  const shown = cache.getQueryData<Me | null>(["me"]);
  const me = await api.me();
  if (shown && shown.user !== me.user && !signInChange.get()) signInChange.set({ unsent: false });
  return beginSession(me);
}
