import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { plural } from "../../domain/plural.ts";
import type { User } from "../../wire/access.ts";
import { Dependents } from "../automations/dependents.tsx";
import { api, refresh } from "../data/client.ts";
import { useMe } from "../data/me.ts";
import { queries } from "../data/queries.ts";
import { Listing, Row, Section } from "../ui/page.tsx";
import { RemoveButton } from "../ui/remove-button.tsx";

export function Users(): ReactNode {
  return (
    <Section title="Users" about="Everybody who has a token, a computer or a share of one.">
      <Listing
        query={useQuery(queries.users)}
        what="users"
        advice="Make a token for a teammate."
        row={(user) => <UserRow key={user.name} user={user} />}
      />
    </Section>
  );
}

function UserRow({ user: { name, tokens, computers, shares } }: { user: User }): ReactNode {
  const isRemovable = name !== useMe().user && name !== "admin";
  async function remove(): Promise<void> {
    await api.deleteUser({ name });
    await refresh(queries.computers);
  }
  return (
    <Row
      name={name}
      detail={[plural(tokens, "token"), plural(computers, "computer"), plural(shares, "share")].join(" · ")}
    >
      {isRemovable && (
        <RemoveButton name={name} remove={remove} changes={queries.tokens}>
          Their tokens, codes and shares end. Their computers are removed, and the runs on those are closed.
          <Dependents on="user" id={name} />
        </RemoveButton>
      )}
    </Row>
  );
}
