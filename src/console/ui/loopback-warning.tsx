import type { ReactNode } from "react";
import { isLoopback } from "../../domain/pairing-command.ts";
import { Callout } from "./callout.tsx";

/** Goes beside a link or a command that is meant for another device, which could not reach a local service. */
export function LoopbackWarning({ device }: { device: string }): ReactNode {
  return (
    isLoopback(location.origin) && (
      <Callout tone="warning">
        Only this computer can reach {location.host}. For {device}, first run <code>runhold deploy</code>.
      </Callout>
    )
  );
}
