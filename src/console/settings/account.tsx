import type { ReactNode } from "react";
import { api, useAction } from "../data/client.ts";
import { useCan, useMe } from "../data/me.ts";
import { forgetUser, tellOtherTabs } from "../data/session.ts";
import { Button } from "../ui/button.tsx";
import { Opener } from "../ui/dialog.tsx";
import { Row, Rows, Section } from "../ui/page.tsx";
import { Problem } from "../ui/states.tsx";
import { Notifications } from "./notifications.tsx";
import { PhoneSignIn } from "./phone-sign-in.tsx";

export function Account(): ReactNode {
  const { user, scopes } = useMe();
  // Only those who may answer a run are notified of it.
  const isNotifiable = useCan("run_read", "workspace_read", "interaction_respond");
  const signOut = useAction(async () => {
    await api.signOut();
    await forgetUser();
    tellOtherTabs();
    location.assign("/sign-in");
  });
  return (
    <Section title="Account">
      <Rows>
        <Row
          name={`Signed in as ${user}`}
          detail={scopes.includes("admin") ? "You can manage everything." : `Scopes: ${scopes.join(", ")}`}
        >
          <Button guarded busy={signOut.isPending} onClick={() => signOut.mutate()}>
            Sign out
          </Button>
        </Row>
        <Row name="Sign in your phone" detail="It gets its own token, which you can revoke.">
          <Opener opens={(close) => <PhoneSignIn onClose={close} />}>Show QR code</Opener>
        </Row>
        {isNotifiable && <Notifications />}
      </Rows>
      <Problem error={signOut.error} />
    </Section>
  );
}
