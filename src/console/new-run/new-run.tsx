import { useQuery } from "@tanstack/react-query";
import { Laptop } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { navigate } from "wouter/use-browser-location";
import type { Agent } from "../../wire/agents.ts";
import type { Computer } from "../../wire/computers.ts";
import type { Config } from "../../wire/content.ts";
import { Composer } from "../composer/composer.tsx";
import { useDraft } from "../composer/draft.ts";
import { OptionPickers } from "../composer/option-pickers.tsx";
import { ComputerOffline } from "../computers/offline.tsx";
import { polling } from "../data/attention.ts";
import { api, refresh, useAction } from "../data/client.ts";
import { queries } from "../data/queries.ts";
import { Button } from "../ui/button.tsx";
import { Page } from "../ui/page.tsx";
import { Empty, Loaded, NextStep, Problem, Spinner } from "../ui/states.tsx";
import { type NewRunChoice, useChoice } from "./choice.ts";
import { ChoiceFields } from "./choice-fields.tsx";
import { usePrewarm } from "./prewarm.ts";
import "./new-run.css";

export default function NewRun(): ReactNode {
  const computers = useQuery({ ...queries.computers, ...polling.background, refetchOnMount: "always" });
  const agents = useQuery(queries.agents);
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
  if (!choice) {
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
      {agent ? (
        <FirstPrompt agent={agent} choice={choice} />
      ) : (
        <p className="placeholder">
          {computer.name} has reported no agent. See what it needs under <Link href="/computers">Computers</Link>.
        </p>
      )}
      {agent && !computer.online && <ComputerOffline computer={computer} />}
    </div>
  );
}

function FirstPrompt({
  agent,
  choice: { computer, runLocation, worktree },
}: {
  agent: string;
  choice: NewRunChoice;
}): ReactNode {
  const draft = useDraft("new run");
  const { runtime, error, take } = usePrewarm(computer.online ? { agent, ...runLocation } : undefined);
  const [configs, setConfigs] = useState<Map<string, Config>>(new Map());
  const config = configs.get(agent) ?? {};
  const start = useAction(async () => {
    // The prewarmed agent was started outside the worktree, so a run with a worktree cannot use it.
    const runtimeId = worktree ? undefined : take();
    const request = { agent, ...runLocation, worktree, config, runtimeId };
    const run = await draft.send((prompt, idempotencyKey) => api.createRun({ ...request, prompt }, { idempotencyKey }));
    refresh(queries.runs);
    navigate(`/runs/${run.id}`);
  });
  const busy = start.isPending || draft.isEmpty;

  const options = runtime ? (
    <OptionPickers
      options={runtime.configOptions.map((it) => ({ ...it, currentValue: config[it.id] ?? it.currentValue }))}
      onChange={(optionId, value) => setConfigs(new Map(configs).set(agent, { ...config, [optionId]: value }))}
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
        options={options}
        onSubmit={() => busy || start.mutate()}
      >
        <Button type="submit" tone="primary" busy={busy}>
          Start
        </Button>
      </Composer>
      <Problem error={start.error ?? error} />
    </>
  );
}
