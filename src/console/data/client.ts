import { MutationCache, QueryCache, QueryClient, type UseMutationResult, useMutation } from "@tanstack/react-query";
import { createClient } from "../../client/api.ts";
import { type ErrorCode, RunholdError } from "../../wire/errors.ts";

/** The credential is a cookie, which no script can read. */
export const api = createClient({ url: location.origin, retries: 1 });

export function hasCode(error: unknown, ...codes: ErrorCode[]): boolean {
  return error instanceof RunholdError && codes.includes(error.code);
}

export function noticeSignOut(error: unknown): void {
  if (hasCode(error, "unauthenticated")) cache.setQueryData(["me"], null);
}

export const cache: QueryClient = new QueryClient({
  queryCache: new QueryCache({ onError: noticeSignOut }),
  mutationCache: new MutationCache({ onError: noticeSignOut }),
  defaultOptions: {
    queries: {
      staleTime: 2000,
      // The client itself tries again where that is safe.
      retry: false,
      networkMode: "always",
      refetchOnReconnect: true,
    },
    // An approval that cannot be sent now must fail, and not go out later by itself.
    mutations: { networkMode: "always" },
  },
});

/** A write, after which the given query is fetched again. */
export function useAction<Input = void, Output = unknown>(
  act: (input: Input) => Promise<Output>,
  changes?: { queryKey: readonly unknown[] },
): UseMutationResult<Output, Error, Input> {
  return useMutation({ mutationFn: act, onSuccess: () => changes && refresh(changes) });
}

export function refresh({ queryKey }: { queryKey: readonly unknown[] }): Promise<void> {
  return cache.invalidateQueries({ queryKey });
}
