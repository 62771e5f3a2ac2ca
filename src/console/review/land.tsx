import { useQuery, useQueryClient } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { describeLanded } from "../../domain/history/notices.ts";
import { conflictPrompt, describeRest } from "../../domain/views/landing.ts";
import { RunholdError } from "../../wire/errors.ts";
import type { Run } from "../../wire/runs.ts";
import type { LandAction, Landed, LandRequest, WorkspaceState } from "../../wire/workspaces.ts";
import { OutsideLink } from "../content/outside-link.tsx";
import { api, refresh, useAction } from "../data/client.ts";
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
  const cache = useQueryClient();
  // The diff behind the dialog may refresh itself. What lands is the one that the person had seen when they opened this.
  const [version] = useState(() => cache.getQueryData(queries.diff(run.id).queryKey)?.version);
  const land = useAction((request: LandRequest) => api.landRun({ id: run.id, version, ...request }));
  if (land.isSuccess) return <Outcome {...{ run, workspace, close }} request={land.variables} landed={land.data} />;

  const hints: Record<LandAction, string | false | undefined> = {
    merge: worktree && "Into a branch on the computer.",
    "pull-request": remote && `Pushes ${branch} to ${remote}, and uses gh.`,
    push: remote && `${branch}, to ${remote}.`,
    commit: worktree ? `On ${branch}.` : `On ${branch}, only the files that this run's turns changed.`,
  };
  const refusal = land.error instanceof RunholdError ? land.error : undefined;
  const conflict = refusal?.code === "merge_conflict" && run.status !== "closed" ? refusal.files : undefined;
  const lookAgain = (): void => {
    void refresh(queries.diff(run.id));
    close();
  };
  const actions = (
    <div className="actions">
      <Button onClick={close}>Cancel</Button>
      {conflict && <HandBack id={run.id} prompt={conflictPrompt(land.variables?.into ?? base ?? "", conflict)} />}
      {refusal?.code === "changes_moved" && (
        <Button tone="primary" guarded onClick={lookAgain}>
          Look at the changes
        </Button>
      )}
      {refusal?.code === "hooks_changed" && (
        <Button
          tone="danger"
          guarded
          onClick={() => land.variables && land.mutate({ ...land.variables, trustHooks: true })}
        >
          Run these hooks
        </Button>
      )}
      <Button
        type="submit"
        tone={
          conflict || refusal?.code === "changes_moved" || refusal?.code === "hooks_changed" ? undefined : "primary"
        }
        guarded
        busy={land.isPending}
      >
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
  request: { action, trustHooks },
  landed,
}: LandingProps & { request: LandRequest; landed: Landed }): ReactNode {
  const { id } = run;
  const push = useAction(() => api.landRun({ id, action: "push", into: landed.branch, trustHooks }));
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
      {describeRest(landed).map((line) => (
        <Callout key={line} tone="warning">
          {line}
        </Callout>
      ))}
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
