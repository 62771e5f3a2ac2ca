import { useQuery } from "@tanstack/react-query";
import useLocalStorageState from "use-local-storage-state";
import type { Agent } from "../../wire/agents.ts";
import type { Computer, Folder } from "../../wire/computers.ts";
import type { NewRuntime } from "../../wire/runs.ts";
import { queries } from "../data/queries.ts";

export interface Saved {
  agent?: string;
  targetId?: string;
  folderId?: string;
  workdir?: string;
  worktree?: boolean;
}

export interface NewRunChoice {
  computer: Computer;
  /** Those that the computer can start. */
  agents: Agent[];
  /** Undefined while they load. */
  folders?: Folder[];
  agent?: string;
  runLocation: Omit<NewRuntime, "agent">;
  worktree: boolean;
  change(change: Saved): void;
}

/** The last run's choices, as far as they still exist. Undefined without a computer. */
export function useChoice(computers: Computer[], allAgents: Agent[]): NewRunChoice | undefined {
  const [saved, save] = useLocalStorageState<Saved>("new run", { defaultValue: {} });
  const allFolders = useQuery(queries.folders).data;
  const computer =
    computers.find(({ id }) => id === saved.targetId) ?? computers.find(({ primary }) => primary) ?? computers[0];
  if (!computer) return undefined;

  const agents = allAgents
    .filter(({ launcher }) => computer.launchers.some(({ name }) => name === launcher))
    .sort((a, b) => Number(a.launcher === "shell") - Number(b.launcher === "shell") || a.name.localeCompare(b.name));
  const folders = allFolders?.filter(({ targetId }) => targetId === computer.id);
  const { folderId, workdir } = saved.targetId === computer.id ? saved : ({} as Saved);
  // Only a list that has loaded can say that a folder is gone.
  const keepsFolder = folderId !== undefined && (folders?.some(({ id }) => id === folderId) ?? true);
  return {
    computer,
    agents,
    folders,
    agent: (agents.find(({ name }) => name === saved.agent) ?? agents[0])?.name,
    runLocation: keepsFolder ? { folderId } : { targetId: computer.id, workdir },
    worktree: saved.worktree ?? false,
    change: (change) => save({ ...saved, folderId, workdir, targetId: computer.id, ...change }),
  };
}
