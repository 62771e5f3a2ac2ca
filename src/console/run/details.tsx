import { Archive, Download, Gauge, Pencil, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { navigate } from "wouter/use-browser-location";
import { budgetLines, quotaLines } from "../../domain/views/spending.ts";
import type { Run, Usage } from "../../wire/runs.ts";
import { api } from "../data/client.ts";
import { useCan, useComputerOf } from "../data/me.ts";
import { queries } from "../data/queries.ts";
import { lastRunList } from "../runs/last-list.ts";
import { useLocationNames } from "../runs/location.ts";
import { FormDialog, Opener } from "../ui/dialog.tsx";
import { TextField } from "../ui/field.tsx";
import { formatCost, formatCount, formatDate } from "../ui/format.ts";
import { Time } from "../ui/time.tsx";
import { EditLimits } from "./limits.tsx";

/** Beside the conversation where there is room, and a tab of its own where there is not. */
export function Details({ run }: { run: Run }): ReactNode {
  const { computer } = useLocationNames()(run);
  const mayManage = useCan("run_write");
  const facts = {
    Agent: `${run.agent}, revision ${run.revision}`,
    Computer: useComputerOf(run) === null ? "Removed, or no longer shared with you" : computer,
    Directory: run.workdir,
    Branch: run.branch,
    Started: (
      <>
        <Time at={run.createdAt} /> by{" "}
        {run.automationId ? (
          <Link href={`/automations/${run.automationId}`}>an automation of {run.user}</Link>
        ) : (
          run.user
        )}
      </>
    ),
    Thread: <Link href={`/threads/${run.threadId}`}>Its runs side by side</Link>,
    Id: run.id,
  };
  return (
    <aside className="run-details" aria-label="Details">
      <Facts facts={facts} />
      <Facts
        facts={{
          ...usageFacts(run.usage),
          Budget: lines(budgetLines(run)),
          Quota: lines(quotaLines(run, Date.now(), formatDate)),
        }}
      />
      <div className="run-actions">
        {mayManage && <Rename run={run} />}
        <EditLimits run={run} tone="quiet" icon={Gauge}>
          Budget and limits
        </EditLimits>
        <Export run={run} format="markdown" name="Markdown" />
        <Export run={run} format="jsonl" name="JSON Lines" />
        {mayManage && run.status !== "closed" && <Close run={run} />}
        {mayManage && <Delete run={run} />}
      </div>
    </aside>
  );
}

function Facts({ facts }: { facts: Record<string, ReactNode> }): ReactNode {
  const known = Object.entries(facts).filter(([, value]) => value);
  if (known.length === 0) return null;
  return (
    <dl className="facts">
      {known.flatMap(([name, value]) => [<dt key={name}>{name}</dt>, <dd key={`${name}=`}>{value}</dd>])}
    </dl>
  );
}

function lines(texts: string[]): ReactNode {
  return texts.length > 0 && texts.map((text) => <div key={text}>{text}</div>);
}

function usageFacts({ inputTokens, outputTokens, contextUsed, contextSize, cost }: Usage): Record<string, ReactNode> {
  return {
    Tokens: inputTokens + outputTokens > 0 && `${formatCount(inputTokens)} in, ${formatCount(outputTokens)} out`,
    Context:
      contextUsed && contextSize && `${Math.round((100 * contextUsed) / contextSize)}% of ${formatCount(contextSize)}`,
    Cost: cost && formatCost(cost),
  };
}

function Export({ run, format, name }: { run: Run; format: string; name: string }): ReactNode {
  return (
    <a className="button" data-tone="quiet" href={`/v1/runs/${run.id}/export?format=${format}`} download>
      <Download /> Download as {name}
    </a>
  );
}

function Rename({ run: { id, title } }: { run: Run }): ReactNode {
  const dialog = (close: () => void): ReactNode => (
    <FormDialog
      title="Rename this run"
      verb="Rename"
      submit={({ text }) => api.updateRun({ id, title: text("title") })}
      changes={queries.run(id)}
      onClose={close}
    >
      <TextField label="Title" name="title" defaultValue={title ?? ""} maxLength={200} required />
    </FormDialog>
  );
  return (
    <Opener tone="quiet" icon={Pencil} opens={dialog}>
      Rename
    </Opener>
  );
}

function Close({ run: { id } }: { run: Run }): ReactNode {
  const dialog = (close: () => void): ReactNode => (
    <FormDialog title="Close this run?" verb="Close it" submit={() => api.closeRun({ id })} onClose={close}>
      <p>Its agent stops, and it takes no more prompts. You can still read it.</p>
    </FormDialog>
  );
  return (
    <Opener tone="quiet" icon={Archive} opens={dialog}>
      Close run
    </Opener>
  );
}

function Delete({ run: { id } }: { run: Run }): ReactNode {
  async function erase(): Promise<void> {
    await api.deleteRun({ id });
    navigate(lastRunList.get(), { replace: true });
  }
  const dialog = (close: () => void): ReactNode => (
    <FormDialog
      title="Delete this run?"
      verb="Delete"
      tone="danger"
      submit={erase}
      changes={queries.runs}
      onClose={close}
    >
      <p>Its agent stops, and its log is erased for good. What was asked and decided stays on record.</p>
    </FormDialog>
  );
  return (
    <Opener tone="quiet" icon={Trash2} opens={dialog}>
      Delete run
    </Opener>
  );
}
