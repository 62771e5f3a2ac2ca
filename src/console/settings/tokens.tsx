import { useQuery } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import type { ReactNode } from "react";
import { type IssuedToken, Scope, type Token } from "../../wire/access.ts";
import { Dependents } from "../automations/dependents.tsx";
import { api } from "../data/client.ts";
import { useMe } from "../data/me.ts";
import { queries } from "../data/queries.ts";
import { FormDialog, Opener } from "../ui/dialog.tsx";
import { Choice, Choices, SelectField, TextField } from "../ui/field.tsx";
import type { FormFields } from "../ui/form.tsx";
import { Listing, Row, Section } from "../ui/page.tsx";
import { RemoveButton } from "../ui/remove-button.tsx";
import { Time } from "../ui/time.tsx";
import { ShownOnce } from "./shown-once.tsx";

const SCOPES: Record<Scope, string> = {
  run_read: "Read runs",
  run_write: "Start, prompt and cancel runs",
  interaction_respond: "Approve, answer and choose modes",
  workspace_read: "Reach their own and shared computers",
  workspace_write: "Pair computers and save folders",
  admin: "Everything, for everyone",
};
const DAY_MS = 86_400_000;

export function Tokens(): ReactNode {
  const tokens = useQuery(queries.tokens);
  const create = (
    <Opener icon={Plus} opens={(close) => <NewToken onClose={close} />}>
      New token
    </Opener>
  );
  return (
    <Section
      title="Tokens"
      about="One for each person, browser and script. A revoked token stops working within seconds."
      action={create}
    >
      <Listing
        query={tokens}
        what="tokens"
        advice="Make one for a teammate or a script."
        row={(token) => <TokenRow key={token.id} token={token} />}
      />
    </Section>
  );
}

function TokenRow({ token: { id, name, user, scopes, createdAt, expiresAt } }: { token: Token }): ReactNode {
  const isThisBrowser = id === useMe().tokenId;
  const detail = (
    <>
      {user} · {scopes.join(", ") || "no scopes"} · made <Time at={createdAt} />
      {expiresAt && (
        <>
          {Date.parse(expiresAt) < Date.now() ? " · expired " : " · expires "}
          <Time at={expiresAt} />
        </>
      )}
    </>
  );
  return (
    <Row
      name={
        <>
          {name ?? id}{" "}
          {isThisBrowser && (
            <span className="tag" data-tone="accent">
              This browser
            </span>
          )}
        </>
      }
      detail={detail}
    >
      <RemoveButton verb="Revoke" name={name ?? id} remove={() => api.deleteToken({ id })} changes={queries.tokens}>
        {isThisBrowser
          ? "You will be signed out here."
          : "Whatever uses it loses access, and so do the browsers that it signed in."}
        <Dependents on="token" id={id} />
      </RemoveButton>
    </Row>
  );
}

function issue({ text, list }: FormFields): Promise<IssuedToken> {
  const days = Number(text("days"));
  return api.createToken({
    name: text("name"),
    user: text("user"),
    scopes: Scope.array().parse(list("scopes")),
    expiresAt: days ? new Date(Date.now() + days * DAY_MS).toISOString() : null,
  });
}

function NewToken({ onClose }: { onClose(): void }): ReactNode {
  return (
    <FormDialog
      title="New token"
      verb="Create"
      submit={issue}
      changes={queries.tokens}
      result={({ token }) => <ShownOnce what="the token" secret={token} onDone={onClose} />}
      onClose={onClose}
    >
      <TextField label="Name" name="name" placeholder="Nightly script" maxLength={200} required />
      <div className="field-row">
        <TextField label="User" name="user" hint="It sees this user's runs and computers." maxLength={200} required />
        <SelectField label="Expires" name="days">
          <option value="">Never</option>
          {[7, 30, 90, 365].map((days) => (
            <option key={days} value={days}>
              In {days} days
            </option>
          ))}
        </SelectField>
      </div>
      <Choices label="Scopes" name="scopes">
        {Object.entries(SCOPES).map(([scope, meaning]) => (
          <Choice
            key={scope}
            name="scopes"
            value={scope}
            label={scope}
            hint={meaning}
            defaultChecked={scope !== "admin"}
          />
        ))}
      </Choices>
    </FormDialog>
  );
}
