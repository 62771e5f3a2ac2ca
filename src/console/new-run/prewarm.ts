import { useEffect, useRef, useState } from "react";
import type { NewRuntime, PrewarmedRuntime } from "../../wire/runs.ts";
import { api } from "../data/client.ts";

/** How long a choice must stay before its agent is started. Arrow keys select each choice that they pass. */
const SETTLE_MS = 300;

export interface Prewarm {
  runtime?: PrewarmedRuntime;
  error?: unknown;
  /** Gives the prewarmed agent's id for a run to adopt. This screen will then no longer stop that agent. */
  take(): string | undefined;
}

/** Starts the chosen agent ahead of its run, which tells its options, and stops it if the choice changes. */
export function usePrewarm(request: NewRuntime | undefined): Prewarm {
  const key = JSON.stringify(request);
  const [outcome, setOutcome] = useState<{ key: string } & Omit<Prewarm, "take">>();
  const handedOver = useRef(new Set<string | undefined>());

  useEffect(() => {
    if (!key) return;
    let starting: Promise<PrewarmedRuntime> | undefined;
    let wanted = true;
    const timer = setTimeout(() => {
      starting = api.createRuntime(JSON.parse(key));
      starting.then(
        (runtime) => wanted && setOutcome({ key, runtime }),
        (error: unknown) => wanted && setOutcome({ key, error }),
      );
    }, SETTLE_MS);
    return () => {
      wanted = false;
      clearTimeout(timer);
      setOutcome(undefined);
      // If this fails, the service stops the agent by itself within minutes.
      starting?.then(({ id }) => (handedOver.current.has(id) ? undefined : api.deleteRun({ id }))).catch(() => {});
    };
  }, [key]);

  const { runtime, error } = outcome?.key === key ? (outcome ?? {}) : {};
  return {
    runtime,
    error,
    take() {
      handedOver.current.add(runtime?.id);
      return runtime?.id;
    },
  };
}
