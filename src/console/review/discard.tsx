import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { navigate } from "wouter/use-browser-location";
import { describeLosses } from "../../domain/views/landing.ts";
import { messageOf } from "../../wire/errors.ts";
import type { Run } from "../../wire/runs.ts";
import { api } from "../data/client.ts";
import { queries } from "../data/queries.ts";
import { Callout } from "../ui/callout.tsx";
import { Dialog, FormDialog } from "../ui/dialog.tsx";
import { Loading } from "../ui/states.tsx";

const TITLE = "Discard this run?";

export function DiscardDialog({ run: { id, branch }, close }: { run: Run; close(): void }): ReactNode {
  const { data, error } = useQuery(queries.workspace(id));
  if (!data && !error) {
    return (
      <Dialog title={TITLE} onClose={close}>
        <Loading what="what it holds" />
      </Dialog>
    );
  }
  async function discard(): Promise<void> {
    await api.discardRun({ id });
    navigate(`/runs/${id}`, { replace: true });
  }
  const losses = data?.unsaved && describeLosses(data.unsaved);
  return (
    <FormDialog title={TITLE} verb="Discard" tone="danger" submit={discard} onClose={close}>
      <p>It is closed, and its worktree and the branch {branch} are removed. Its history stays.</p>
      {Boolean(error) && <Callout tone="warning">What would be lost is not known. {messageOf(error)}</Callout>}
      {losses?.length === 0 && <p>It holds nothing that does not exist elsewhere.</p>}
      {losses && losses.length > 0 && (
        <Callout tone="warning">
          This will be lost for good.
          {losses.map((loss) => (
            <p key={loss}>{loss}</p>
          ))}
        </Callout>
      )}
    </FormDialog>
  );
}
