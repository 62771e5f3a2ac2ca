import type { ReactNode } from "react";
import { api, useAction } from "../data/client.ts";
import { useMe } from "../data/me.ts";
import { Button } from "../ui/button.tsx";
import { Opener } from "../ui/dialog.tsx";
import { Row, Rows, Section } from "../ui/page.tsx";
import { Problem } from "../ui/states.tsx";
import { Notifications } from "./notifications.tsx";
import { PhoneSignIn } from "./phone-sign-in.tsx";

export function Account(): ReactNode {
  const { user, scopes } = useMe();
  const signOut = useAction(async () => {
    await api.signOut();
    // Stored drafts are cleared, so that the next person to use this browser cannot read them.
    localStorage.clear();
    location.assign("/sign-in");
  });
  return (
    <Section title="Account">
      <Rows>
        <Row
          name={`Signed in as ${user}`}
          detail={scopes.includes("admin") ? "You can manage everything." : `Scopes: ${scopes.join(", ")}`}
        >
          <Button busy={signOut.isPending} onClick={() => signOut.mutate()}>
            Sign out
          </Button>
        </Row>
        <Row name="Sign in your phone" detail="It gets its own token, which you can revoke.">
          <Opener opens={(close) => <PhoneSignIn onClose={close} />}>Show QR code</Opener>
        </Row>
        <Notifications />
      </Rows>
      <Problem error={signOut.error} />
    </Section>
  );
}
