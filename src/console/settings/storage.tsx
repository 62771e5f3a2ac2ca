import { useQuery } from "@tanstack/react-query";
import prettyBytes from "pretty-bytes";
import { type ReactNode, useState } from "react";
import { plural } from "../../domain/plural.ts";
import { FREE_PLAN_BYTES, type Retention, type RetentionPreview } from "../../wire/retention.ts";
import { api, useAction } from "../data/client.ts";
import { queries } from "../data/queries.ts";
import { titleOf } from "../runs/status.tsx";
import { Button } from "../ui/button.tsx";
import { FormDialog } from "../ui/dialog.tsx";
import { TextField } from "../ui/field.tsx";
import { Form, type FormFields } from "../ui/form.tsx";
import { Row, Rows, Section } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { Time } from "../ui/time.tsx";

export function Storage(): ReactNode {
  const storage = useQuery({ queryKey: [...queries.runs.queryKey, "storage"], queryFn: () => api.getStorage() });
  return (
    <>
      <Section
        title="Storage"
        about="Against what Cloudflare's free plan stores. Other Workers on the account share that."
      >
        <Loaded query={storage} what="the storage">
          {({ runs, runBytes, searchBytes, databaseBytes }) => (
            <Rows>
              <Share
                name={`${plural(runs, "run")}, and the search index`}
                bytes={runBytes + searchBytes}
                most={FREE_PLAN_BYTES.objects}
              />
              <Share name="The database" bytes={databaseBytes} most={FREE_PLAN_BYTES.database} />
            </Rows>
          )}
        </Loaded>
      </Section>
      <Section
        title="Retention"
        about="Deletes runs this many days after their last activity. What was asked and decided in them stays listed, and so does their usage."
      >
        <Loaded query={useQuery(queries.retention)} what="the setting">
          {(retention) => <RetentionForm key={JSON.stringify(retention)} retention={retention} />}
        </Loaded>
      </Section>
    </>
  );
}

function Share({ name, bytes, most }: { name: string; bytes: number; most: number }): ReactNode {
  const meter = <progress className="storage-meter" aria-label={name} value={bytes} max={most} />;
  return (
    <Row
      name={name}
      detail={
        <>
          {prettyBytes(bytes)} of {prettyBytes(most)} {meter}
        </>
      }
    />
  );
}

function RetentionForm({ retention }: { retention: Retention }): ReactNode {
  const [proposal, setProposal] = useState<{ setting: Retention; preview: RetentionPreview }>();
  const review = useAction(async ({ text }: FormFields) => {
    const [closedDays, idleDays] = ["closedDays", "idleDays"].map((name) => Number(text(name)) || undefined);
    const preview = await api.previewRetention({ closedDays, idleDays });
    setProposal({ setting: { closedDays: closedDays ?? null, idleDays: idleDays ?? null }, preview });
  });
  const days = { type: "number", min: 1, max: 36_500, placeholder: "For ever" };
  return (
    <>
      <Form
        error={review.error}
        onSubmit={review.mutate}
        actions={
          <div className="actions">
            <Button type="submit" busy={review.isPending}>
              Review…
            </Button>
          </div>
        }
      >
        <div className="field-row">
          <TextField
            label="Days to keep closed runs"
            name="closedDays"
            {...days}
            defaultValue={retention.closedDays ?? ""}
          />
          <TextField label="Days to keep idle runs" name="idleDays" {...days} defaultValue={retention.idleDays ?? ""} />
        </div>
      </Form>
      {proposal && <Review {...proposal} onClose={() => setProposal(undefined)} />}
    </>
  );
}

function Review({
  setting,
  preview: { runs, bytes, items },
  onClose,
}: {
  setting: Retention;
  preview: RetentionPreview;
  onClose(): void;
}): ReactNode {
  return (
    <FormDialog
      title={runs > 0 ? `Delete ${plural(runs, "run")} now?` : "No run would be deleted now"}
      verb={runs > 0 ? "Save and delete" : "Save"}
      tone={runs > 0 ? "danger" : "primary"}
      submit={() => api.setRetention(setting)}
      changes={queries.retention}
      onClose={onClose}
    >
      <p>
        {runs > 0 && `That frees ${prettyBytes(bytes)}, and cannot be undone. `}
        {(setting.closedDays ?? setting.idleDays)
          ? "Runs will go as they reach that age."
          : "Every run is kept until somebody deletes it."}
      </p>
      {runs > 0 && (
        <Rows>
          {items.map((run) => (
            <Row
              key={run.id}
              name={titleOf(run)}
              detail={
                <>
                  {run.user} · {run.status} · <Time at={run.updatedAt} />
                </>
              }
            />
          ))}
        </Rows>
      )}
      {runs > items.length && <small>And {plural(runs - items.length, "older run")}.</small>}
    </FormDialog>
  );
}
