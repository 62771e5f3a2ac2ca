import { skipToken, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import useLocalStorageState from "use-local-storage-state";

import type { Agent } from "../../wire/agents.ts";
import type { Computer, Folder } from "../../wire/computers.ts";
import type { RunLocation } from "../../wire/runs.ts";
import { api } from "../data/client.ts";
import { useMe } from "../data/me.ts";
import { queries } from "../data/queries.ts";

import { agentsOn, type OfferedAgent } from "./offered-agents.ts";

interface Saved {
  agent?: string;
  targetId?: string;
  folderId?: string;
  workdir?: string;
  worktree?: boolean;
}

export interface NewRunChoice {
  /** Undefined for somebody who has no primary and has not chosen. Nobody lands on a teammate's computer unasked. */
  computer?: Computer;

  agents: OfferedAgent[];
  /** Undefined while they load. */
  folders?: Folder[];
  agent?: string;
  /** Other agents that get the same prompt, each in a worktree. */
  rivals: OfferedAgent[];
  setRival(name: string, isOn: boolean): void;
  runLocation: RunLocation;
  /** False where the directory is known to be in no repository. */
  offersWorktree: boolean;
  worktree: boolean;
  /** These two are for one run, and are not remembered. */
  base: string;
  branch: string;
  setBase(base: string): void;
  setBranch(branch: string): void;
  change(change: Saved): void;
}

/** Undefined while it is not known. Without a path, a run works in the computer's first root. */
function useInRepository(computer: Computer | undefined, path: string | undefined): boolean | undefined {
  async function ask({ id }: Computer): Promise<boolean | null> {
    const directory = path ?? (await api.listDirectories({ id })).items[0]?.path;
    return (await api.listDirectories({ id, path: directory })).inRepository ?? null;
  }
  const queryFn = computer?.online ? () => ask(computer) : skipToken;
  return useQuery({ queryKey: ["in repository", computer?.id, path], queryFn }).data ?? undefined;
}

/** The last run's choices, as far as they still exist. */
export function useChoice(computers: Computer[], allAgents: Agent[]): NewRunChoice {
  const me = useMe();
  const [saved, save] = useLocalStorageState<Saved>("new run", { defaultValue: {} });
  const [rivalNames, setRivalNames] = useState<string[]>([]);
  const [base, setBase] = useState("");
  const [branch, setBranch] = useState("");
  const computer = computers.find(({ id }) => id === saved.targetId) ?? computers.find((it) => it.yourPrimary);
  const folders = useQuery(queries.folders).data?.filter(({ targetId }) => targetId === computer?.id);
  const { folderId, workdir } = saved.targetId === computer?.id ? saved : ({} as Saved);
  const folder = folders?.find(({ id }) => id === folderId);
  // Only a list that has loaded can say that a folder is gone.
  const keepsFolder = folderId !== undefined && (folder !== undefined || !folders);
  const isPathKnown = !keepsFolder || folder !== undefined;
  const offersWorktree = useInRepository(isPathKnown ? computer : undefined, folder?.path ?? workdir) !== false;

  const agents = agentsOn(computer, allAgents, me);
  const usable = agents.filter(({ obstacle }) => !obstacle);
  const agent = (usable.find(({ name }) => name === saved.agent) ?? usable[0])?.name;
  const worktree = offersWorktree && (saved.worktree ?? false);
  return {
    computer,
    agents,
    rivals: worktree ? usable.filter(({ name }) => name !== agent && rivalNames.includes(name)) : [],
    setRival: (name, isOn) => setRivalNames((names) => (isOn ? [...names, name] : names.filter((it) => it !== name))),
    folders,
    agent,
    runLocation: keepsFolder ? { folderId } : { targetId: computer?.id, workdir },
    offersWorktree,
    worktree,
    ...{ base, branch, setBase, setBranch },
    change: (change) => save({ ...saved, folderId, workdir, targetId: computer?.id, ...change }),
  };
}
