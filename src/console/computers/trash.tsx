import { useQuery } from "@tanstack/react-query";
import prettyBytes from "pretty-bytes";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { plural } from "../../domain/plural.ts";
import { describeContents, describeRestored, TRASH_REASONS } from "../../domain/views/trash.ts";
import type { Computer } from "../../wire/computers.ts";
import { api, useAction } from "../data/client.ts";
import { queries } from "../data/queries.ts";
import { Button } from "../ui/button.tsx";
import { Callout } from "../ui/callout.tsx";
import { Dialog, FormDialog, Opener } from "../ui/dialog.tsx";
import { formatDate } from "../ui/format.ts";
import { Loaded, Problem } from "../ui/states.tsx";

export function TrashDialog({ computer: { id, name }, close }: { computer: Computer; close(): void }): ReactNode {
  const trash = useQuery(queries.trash(id));
  const restore = useAction((itemId: string) => api.restoreFromTrash({ id, itemId }), queries.trash(id));
  const empty = useAction(() => api.emptyTrash({ id }), queries.trash(id));
  const count = trash.data?.items.length ?? 0;
  const confirmEmptying = (done: () => void): ReactNode => (
    <FormDialog
      title="Empty the trash?"
      verb="Delete for good"
      tone="danger"
      submit={() => empty.mutateAsync()}
      onClose={done}
    >
      <p>This deletes {plural(count, "item")}, which may be the only copy of those files and commits.</p>
    </FormDialog>
  );
  return (
    <Dialog title={`The trash of ${name}`} onClose={close}>
      <p>It keeps a copy of each file that Runhold has replaced or removed there, for 30 days.</p>
      {restore.data && <Callout role="status">{describeRestored(restore.data)}</Callout>}
      <Problem error={restore.error} />
      <Loaded query={trash} what="the trash">
        {({ items }) =>
          items.length === 0 ? (
            <p>It is empty.</p>
          ) : (
            <ul className="trash-items">
              {items.map((item) => (
                <li key={item.id}>
                  <div>
                    <strong>{TRASH_REASONS[item.reason]}</strong>: {describeContents(item)}
                    <small>
                      {item.directory}, {prettyBytes(item.bytes)}, until {formatDate(item.expiresAt)}.{" "}
                      <Link href={`/runs/${item.runId}`}>Its run</Link>
                    </small>
                  </div>
                  <Button
                    guarded
                    busy={restore.isPending && restore.variables === item.id}
                    onClick={() => restore.mutate(item.id)}
                  >
                    Restore
                  </Button>
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
      <div className="actions">
        {count > 0 && <Opener opens={confirmEmptying}>Empty the trash</Opener>}
        <Button onClick={close}>Done</Button>
      </div>
    </Dialog>
  );
}
