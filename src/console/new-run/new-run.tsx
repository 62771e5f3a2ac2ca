import { useQuery } from "@tanstack/react-query";
import { Gauge, Laptop, Lock } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { navigate } from "wouter/use-browser-location";
import { startSeveral } from "../../client/several-agents.ts";
import { describeBudget } from "../../domain/budgets.ts";
import { checkChoice } from "../../domain/options.ts";
import type { Agent } from "../../wire/agents.ts";
import type { Computer } from "../../wire/computers.ts";
import type { Config } from "../../wire/content.ts";
import { Composer } from "../composer/composer.tsx";
import { useDraft } from "../composer/draft.ts";
import { OptionPickers } from "../composer/option-pickers.tsx";
import { ComputerOffline } from "../computers/offline.tsx";
import { api, refresh, useAction } from "../data/client.ts";
import { useCanStartRuns } from "../data/me.ts";
import { queries } from "../data/queries.ts";
import { LimitFields, type Limits, readLimits } from "../run/limit-fields.tsx";
import { JUST_STARTED, openAhead } from "../run/live-run.ts";
import { RunScreen } from "../run/on-demand.ts";
import { Button } from "../ui/button.tsx";
import { FormDialog, Opener } from "../ui/dialog.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded, NextStep, Problem, Spinner } from "../ui/states.tsx";
import { type NewRunChoice, useChoice } from "./choice.ts";
import { ChoiceFields } from "./choice-fields.tsx";
import { ImportConversation } from "./import.tsx";
import { usePrewarm } from "./prewarm.ts";
import "./new-run.css";

export default function NewRun(): ReactNode {
  const computers = useQuery(queries.computers);
  const agents = useQuery(queries.agents);
  if (!useCanStartRuns()) {
    return (
      <Page title="New run">
        <Empty icon={Lock} title="This token cannot start runs">
          Sign in with one that has the scopes run_write and workspace_read.
        </Empty>
      </Page>
    );
  }
  return (
    <Page title="New run">
      <Loaded query={computers} what="your computers">
        {(loaded) => (
          <Loaded query={agents} what="agents">
            {(all) => <Choices computers={loaded} agents={all} />}
          </Loaded>
        )}
      </Loaded>
    </Page>
  );
}

function Choices({ computers, agents }: { computers: Computer[]; agents: Agent[] }): ReactNode {
  const choice = useChoice(computers, agents);
  if (computers.length === 0) {
    return (
      <Empty
        icon={Laptop}
        title="No computer to run on"
        action={<NextStep href="/computers">Connect a computer</NextStep>}
      >
        An agent runs on a computer of your own, so connect one first.
      </Empty>
    );
  }
  const { computer, agent } = choice;
  return (
    <div className="new-run stack">
      <ChoiceFields choice={choice} computers={computers} />
      {!computer && <p className="placeholder">You have no primary computer. Choose the one to run on.</p>}
      {computer && !agent && (
        <p className="placeholder">
          {computer.name} has no agent for you. See what it needs under <Link href="/computers">Computers</Link>.
        </p>
      )}
      {computer && agent && <FirstPrompt {...{ agent, computer, choice }} />}
      {agent && computer?.online === false && <ComputerOffline computer={computer} />}
    </div>
  );
}

function FirstPrompt(props: { agent: string; computer: Computer; choice: NewRunChoice }): ReactNode {
  const { agent, computer } = props;
  const { runLocation, worktree, base, branch, agents, rivals } = props.choice;
  const draft = useDraft("new run");
  const [configs, setConfigs] = useState<Map<string, Config>>(new Map());
  const [limits, setLimits] = useState<Limits>({});
  const chosen = configs.get(agent) ?? {};
  const { runtime, error, configure } = usePrewarm(computer.online ? { agent, ...runLocation } : undefined, chosen);
  // An effort that was chosen for one model may not be offered by the next.
  const config = Object.fromEntries(
    Object.entries(chosen).filter(([id, value]) => !runtime || checkChoice(runtime.configOptions, id, value).ok),
  );
  const start = useAction(async () => {
    // The prewarmed agent was started outside the worktree, so a run with a worktree cannot use it.
    const names = { base: base.trim() || undefined, branch: branch.trim() || undefined };
    const request = {
      agent,
      ...runLocation,
      ...limits,
      worktree,
      ...(worktree && names),
      config,
      checkWorkdir: true,
      runtimeId: worktree ? undefined : runtime?.id,
    };
    if (rivals.length > 0) {
      const all = [...agents.filter(({ name }) => name === agent), ...rivals];
      const [first] = await draft.send((prompt, key) =>
        startSeveral(api, all, { ...request, prompt }, { idempotencyKey: key }),
      );
      return navigate(`/threads/${first?.threadId}`);
    }
    const run = await draft.send((prompt, idempotencyKey) => api.createRun({ ...request, prompt }, { idempotencyKey }));
    refresh(queries.runs);
    await Promise.all([openAhead(run.id), RunScreen.preload()]);
    draft.moveTextTo(run.id);
    navigate(`/runs/${run.id}`, { state: JUST_STARTED });
  });
  const busy = start.isPending || draft.isEmpty;

  const options = runtime ? (
    <OptionPickers
      options={runtime.configOptions.map((it) => ({ ...it, currentValue: config[it.id] ?? it.currentValue }))}
      modeLocked={runtime.modeLocked}
      onChange={(optionId, value) => {
        setConfigs(new Map(configs).set(agent, { ...config, [optionId]: value }));
        configure(optionId, value);
      }}
    />
  ) : (
    computer.online &&
    !error && (
      <small role="status">
        <Spinner /> Starting {agent}…
      </small>
    )
  );
  return (
    <>
      <Composer
        draft={draft}
        prominent
        placeholder={agent === "shell" ? "A shell command, such as: echo hello" : `What should ${agent} do?`}
        commands={runtime?.availableCommands}
        runId={runtime?.id}
        options={options}
        onSubmit={() => busy || start.mutate()}
      >
        <Button type="submit" tone="primary" busy={busy}>
          {rivals.length > 0 ? `Start ${rivals.length + 1} runs` : "Start"}
        </Button>
      </Composer>
      <div>
        <Opener
          tone="quiet"
          icon={Gauge}
          opens={(close) => (
            <FormDialog
              title="This run's limits"
              verb="Use them"
              submit={async (fields) => setLimits(readLimits(fields))}
              onClose={close}
            >
              <LimitFields {...limits} />
            </FormDialog>
          )}
        >
          {limits.budget ? `Budget: ${describeBudget(limits.budget)}` : "Budget and limits"}
          {limits.waitForQuota && ", waits out usage limits"}
        </Opener>
        <ImportConversation {...{ agent, computer }} />
      </div>
      <Problem error={start.error ?? error} />
    </>
  );
}
