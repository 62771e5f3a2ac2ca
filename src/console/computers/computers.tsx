import { useQuery } from "@tanstack/react-query";
import { Laptop, Plus, ShieldCheck } from "lucide-react";
import type { ReactNode } from "react";
import { api } from "../data/client.ts";
import { useCan } from "../data/me.ts";
import { queries } from "../data/queries.ts";
import { Callout } from "../ui/callout.tsx";
import { FormDialog, Opener } from "../ui/dialog.tsx";
import { TextField } from "../ui/field.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { ComputerCard } from "./computer-card.tsx";
import { PairingSteps } from "./pairing.tsx";
import "./computers.css";

export default function Computers(): ReactNode {
  const computers = useQuery({ ...queries.computers, refetchOnMount: "always" });
  const mayAdd = useCan("workspace_write");
  return (
    <Page title="Computers" actions={mayAdd && <AddComputer />}>
      <Callout icon={ShieldCheck}>
        Agents run on these computers, under your own logins there. Runhold holds no provider credentials: it never
        reads or copies them.
      </Callout>
      {computers.data?.length && !computers.data.some((it) => it.yourPrimary) ? (
        <Callout tone="warning">You have no primary computer, so your editors and commands must name one.</Callout>
      ) : null}
      <Loaded query={computers} what="your computers">
        {(all) =>
          all.length > 0 ? (
            all.toReversed().map((computer) => <ComputerCard key={computer.id} {...{ computer, all }} />)
          ) : (
            <Empty icon={Laptop} title="No computers yet">
              {mayAdd
                ? "Add one, and paste a single command into its terminal. It dials out, so it needs no open port."
                : "Ask the owner of a computer to share it with you."}
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

function AddComputer(): ReactNode {
  const dialog = (close: () => void): ReactNode => (
    <FormDialog
      title="Add a computer"
      verb="Get the command"
      submit={({ text }) => api.createTarget({ name: text("name") })}
      changes={queries.computers}
      result={(computer) => <PairingSteps computer={computer} onDone={close} />}
      onClose={close}
    >
      <TextField label="Name" name="name" placeholder="laptop" maxLength={200} required />
    </FormDialog>
  );
  return (
    <Opener tone="primary" icon={Plus} opens={dialog}>
      Add computer
    </Opener>
  );
}
