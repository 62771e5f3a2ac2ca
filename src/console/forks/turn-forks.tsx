import { createContext, type ReactNode, use, useState } from "react";
import type { Turn } from "../../wire/history.ts";
import type { Run } from "../../wire/runs.ts";
import { useRunAccess } from "../data/me.ts";
import { Button } from "../ui/button.tsx";
import { onDemand } from "../ui/on-demand.tsx";
import { FORK_VERBS, type ForkWish } from "./wish.ts";

const ForkDialog = onDemand(() => import("./fork-dialog.tsx"));

/** Undefined for somebody who may not fork the run. */
const OpenFork = createContext<((wish: ForkWish) => void) | undefined>(undefined);

/** Holds the dialog, since the turn that opened it may leave the page while the conversation grows. */
export function Forkable({ run, children }: { run: Run; children: ReactNode }): ReactNode {
  const [wish, setWish] = useState<ForkWish>();
  const mayFork = useRunAccess("drive", run).ok;
  return (
    <OpenFork value={mayFork ? setWish : undefined}>
      {children}
      {wish && <ForkDialog {...{ run, wish }} onClose={() => setWish(undefined)} fallback={null} />}
    </OpenFork>
  );
}

/** They keep their room while the turn runs, so that its end moves nothing. */
export function TurnForks({ id, prompt, status }: Pick<Turn, "id" | "prompt" | "status">): ReactNode {
  const open = use(OpenFork);
  if (!open) return null;
  return (
    <span className="turn-forks" data-ready={status === "ended"}>
      {Object.entries(FORK_VERBS).map(([kind, verb]) => (
        <Button
          key={kind}
          tone="quiet"
          aria-haspopup="dialog"
          onClick={() => open({ kind: kind as ForkWish["kind"], turnId: id, prompt })}
        >
          {verb}
        </Button>
      ))}
    </span>
  );
}
