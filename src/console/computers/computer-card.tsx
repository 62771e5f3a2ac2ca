import { Laptop, Pencil } from "lucide-react";
import type { ReactNode } from "react";
import { checkOwner } from "../../domain/access.ts";
import type { Computer } from "../../wire/computers.ts";
import { api } from "../data/client.ts";
import { useCan, useMe } from "../data/me.ts";
import { queries } from "../data/queries.ts";
import { Callout } from "../ui/callout.tsx";
import { FormDialog, Opener } from "../ui/dialog.tsx";
import { Choice, TextField } from "../ui/field.tsx";
import type { FormFields } from "../ui/form.tsx";
import { RemoveButton } from "../ui/remove-button.tsx";
import { Time } from "../ui/time.tsx";
import { Folders } from "./folders.tsx";
import { PairAgain } from "./pairing.tsx";

export function ComputerCard({ computer }: { computer: Computer }): ReactNode {
  const { id, name, owner, sharedWith, primary, online, lastSeenAt, platform, launchers, warnings } = computer;
  const me = useMe();
  const mayChange = useCan("workspace_write") && checkOwner(me, computer).ok;
  const seesFolders = useCan("workspace_read");
  return (
    <section className="card computer" aria-label={name}>
      <header>
        <Laptop />
        <div className="row-name">
          <h2>{name}</h2>
          <span className="tag" data-tone={online ? "good" : undefined}>
            {online ? "Online" : lastSeenAt ? "Offline" : "Not paired"}
          </span>
          {primary && owner === me.user && (
            <span className="tag" data-tone="accent">
              Primary
            </span>
          )}
        </div>
        {mayChange && (
          <>
            <Opener
              tone="quiet"
              icon={Pencil}
              title={`Edit ${name}`}
              opens={(close) => <Edit computer={computer} onClose={close} />}
            />
            <RemoveButton name={name} remove={() => api.deleteTarget({ id })} changes={queries.computers}>
              It is disconnected, and its runs are closed. No file on it is touched.
            </RemoveButton>
          </>
        )}
      </header>
      <div className="stack">
        {!online && <Absence computer={computer} mayChange={mayChange} />}
        {warnings.map((warning) => (
          <Callout key={warning} tone="warning">
            {warning}
          </Callout>
        ))}
        <dl className="facts">
          {platform && (
            <>
              <dt>Launchers</dt>
              <dd className="launchers">
                {launchers.map((launcher) => (
                  <span key={launcher.name}>
                    {launcher.name} <small>{launcher.version}</small>
                  </span>
                ))}
                {launchers.length === 0 && "None. Install Claude Code or Codex on it."}
              </dd>
              <dt>System</dt>
              <dd>
                {platform}, Runhold {computer.version}
              </dd>
              <dt>Sandbox</dt>
              <dd>
                <Sandbox sandbox={computer.sandbox} />
              </dd>
            </>
          )}
          <dt>Access</dt>
          <dd>{sharedWith.length > 0 ? `${owner}, shared with ${sharedWith.join(", ")}` : `Only ${owner}`}</dd>
        </dl>
      </div>
      {seesFolders && lastSeenAt && <Folders computer={computer} mayChange={mayChange} />}
    </section>
  );
}

const SANDBOX_TAGS = {
  on: { word: "On", tone: "good" },
  off: { word: "Off", tone: undefined },
  unavailable: { word: "Unavailable", tone: "bad" },
};

function Sandbox({ sandbox }: Pick<Computer, "sandbox">): ReactNode {
  const { state, detail } = sandbox ?? { state: "off", detail: "Its daemon is too old to have one." };
  return (
    <>
      <span className="tag" data-tone={SANDBOX_TAGS[state].tone}>
        {SANDBOX_TAGS[state].word}
      </span>{" "}
      {detail}
    </>
  );
}

function Absence({ computer, mayChange }: { computer: Computer; mayChange: boolean }): ReactNode {
  const { lastSeenAt } = computer;
  const pair = mayChange && (
    <Opener opens={(close) => <PairAgain computer={computer} onClose={close} />}>
      {lastSeenAt ? "Pair again" : "Pair"}
    </Opener>
  );
  if (!lastSeenAt) return <Callout action={pair}>It has not connected yet.</Callout>;
  return (
    <Callout action={pair}>
      Last seen <Time at={lastSeenAt} />. Start <code>runhold connect</code> on it.
    </Callout>
  );
}

function Edit({
  computer: { id, name, sharedWith, primary },
  onClose,
}: {
  computer: Computer;
  onClose(): void;
}): ReactNode {
  const save = ({ text }: FormFields): Promise<Computer> =>
    api.updateTarget({
      id,
      name: text("name"),
      primary: text("primary") !== "" || undefined,
      sharedWith: text("sharedWith")
        .split(",")
        .filter((user) => user.trim()),
    });
  return (
    <FormDialog title={`Edit ${name}`} verb="Save" submit={save} changes={queries.computers} onClose={onClose}>
      <TextField label="Name" name="name" defaultValue={name} maxLength={200} required />
      <TextField
        label="Shared with"
        name="sharedWith"
        defaultValue={sharedWith.join(", ")}
        hint="User names, with commas between. They can run agents there under your logins, and so reach your files."
      />
      <Choice
        label="Primary"
        name="primary"
        defaultChecked={primary}
        disabled={primary}
        hint="Runs go there when they name no computer."
      />
    </FormDialog>
  );
}
