import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { describeLanded } from "../../domain/history/notices.ts";
import { conflictPrompt } from "../../domain/views/landing.ts";
import { RunholdError } from "../../wire/errors.ts";
import type { Run } from "../../wire/runs.ts";
import type { LandAction, Landed, LandRequest, WorkspaceState } from "../../wire/workspaces.ts";
import { OutsideLink } from "../content/outside-link.tsx";
import { api, useAction } from "../data/client.ts";
import { queries } from "../data/queries.ts";
import { Button } from "../ui/button.tsx";
import { Callout } from "../ui/callout.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Choice, Choices, CodeField, TextField } from "../ui/field.tsx";
import { Form } from "../ui/form.tsx";
import { Loaded, Problem } from "../ui/states.tsx";

const VERBS: Record<LandAction, string> = {
  merge: "Merge",
  "pull-request": "Open a pull request",
  push: "Push",
  commit: "Commit",
};

export function LandDialog({ run, close }: { run: Run; close(): void }): ReactNode {
  return (
    <Dialog title="Land this run" onClose={close}>
      <Loaded query={useQuery(queries.workspace(run.id))} what="its repository">
        {(workspace) =>
          workspace.repository ? (
            <Landing {...{ run, workspace, close }} />
          ) : (
            <p>Its directory is in no git repository, or has been removed, so there is nothing to land.</p>
          )
        }
      </Loaded>
    </Dialog>
  );
}

interface LandingProps {
  run: Run;
  workspace: WorkspaceState;
  close(): void;
}

function Landing({ run, workspace, close }: LandingProps): ReactNode {
  const { worktree, branch, base, remote, message } = workspace;
  const [action, setAction] = useState<LandAction>(worktree ? "merge" : "commit");
  const land = useAction((request: LandRequest) => api.landRun({ id: run.id, ...request }));
  if (land.isSuccess)
    return <Outcome {...{ run, workspace, close }} action={land.variables.action} landed={land.data} />;

  const hints: Record<LandAction, string | false | undefined> = {
    merge: worktree && "Into a branch on the computer.",
    "pull-request": remote && `Pushes ${branch} to ${remote}, and uses gh.`,
    push: remote && `${branch}, to ${remote}.`,
    commit: worktree ? `On ${branch}.` : `On ${branch}, only the files that this run's turns changed.`,
  };
  const conflict = land.error instanceof RunholdError && run.status !== "closed" ? land.error.files : undefined;
  const actions = (
    <div className="actions">
      <Button onClick={close}>Cancel</Button>
      {conflict && <HandBack id={run.id} prompt={conflictPrompt(land.variables?.into ?? base ?? "", conflict)} />}
      <Button type="submit" tone={conflict ? undefined : "primary"} guarded busy={land.isPending}>
        {VERBS[action]}
      </Button>
    </div>
  );
  return (
    <Form
      {...{ actions }}
      error={land.error}
      onSubmit={({ text }) => land.mutate({ action, message: text("message"), into: text("into") || undefined })}
    >
      <Choices label="What to do" name="action" hint="Each first commits what is not committed.">
        {(Object.keys(VERBS) as LandAction[])
          .filter((it) => hints[it])
          .map((it) => (
            <Choice
              key={it}
              type="radio"
              name="action"
              label={VERBS[it]}
              hint={hints[it]}
              checked={it === action}
              onChange={() => setAction(it)}
            />
          ))}
      </Choices>
      {(action === "merge" || action === "pull-request") && (
        <TextField label="Into" name="into" defaultValue={base} required={action === "merge"} />
      )}
      <CodeField label="Message" name="message" rows={3} defaultValue={message} required />
    </Form>
  );
}

function HandBack({ id, prompt }: { id: string; prompt: string }): ReactNode {
  const send = useAction(async () => {
    await api.createTurn({ id, prompt });
    navigate(`/runs/${id}`, { replace: true });
  });
  return (
    <>
      <Problem error={send.error} />
      <Button tone="primary" guarded busy={send.isPending} onClick={() => send.mutate()}>
        Hand it to the agent
      </Button>
    </>
  );
}

/** What people do next: push the branch that they merged into, and be done with the worktree. */
function Outcome({
  run,
  workspace,
  close,
  action,
  landed,
}: LandingProps & { action: LandAction; landed: Landed }): ReactNode {
  const { id } = run;
  const push = useAction(() => api.landRun({ id, action: "push", into: landed.branch }));
  const finish = useAction(async () => {
    await api.closeRun({ id });
    navigate(`/runs/${id}`, { replace: true });
  });
  const isOpen = run.status !== "closed";
  return (
    <>
      <Callout role="status">
        {describeLanded(action, { ...landed, url: undefined })} {push.data && describeLanded("push", push.data)}
        {landed.url && <OutsideLink href={landed.url}>{landed.url}</OutsideLink>}
      </Callout>
      <Problem error={push.error ?? finish.error} />
      <div className="actions">
        <Button onClick={close}>Done</Button>
        {isOpen && action === "merge" && workspace.remote && !push.isSuccess && (
          <Button guarded busy={push.isPending} onClick={() => push.mutate()}>
            Push {landed.branch}
          </Button>
        )}
        {isOpen && workspace.worktree && action !== "commit" && (
          <Button tone="primary" guarded busy={finish.isPending || push.isPending} onClick={() => finish.mutate()}>
            Close and clear up
          </Button>
        )}
      </div>
    </>
  );
}
