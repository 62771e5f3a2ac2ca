import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { api } from "../data/client.ts";
import { Copyable } from "../ui/button.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { LoopbackWarning } from "../ui/loopback-warning.tsx";
import { enhancement } from "../ui/on-demand.tsx";
import { Loaded } from "../ui/states.tsx";
import { Time } from "../ui/time.tsx";

const QrCode = enhancement(() => import("./qr-code.tsx"));

export function PhoneSignIn({ onClose }: { onClose(): void }): ReactNode {
  const link = useQuery({
    queryKey: ["sign-in link"],
    queryFn: () => api.createSignInLink(),
    staleTime: "static",
    gcTime: 0,
  });
  return (
    <Dialog title="Sign in your phone" onClose={onClose}>
      <Loaded query={link} what="a link">
        {({ url, expiresAt }) => (
          <>
            <div className="qr">
              <QrCode text={url} fallback={null} />
            </div>
            <p className="muted">
              Scan it with your phone's camera. It signs one browser in as you, and expires <Time at={expiresAt} />.
            </p>
            <Copyable text={url} what="the link" />
          </>
        )}
      </Loaded>
      <LoopbackWarning device="a phone" />
    </Dialog>
  );
}
