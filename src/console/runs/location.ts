import { useQuery } from "@tanstack/react-query";
import type { Run } from "../../wire/runs.ts";
import { computerLabel } from "../computers/labels.ts";
import { useCan, useMe } from "../data/me.ts";
import { queries } from "../data/queries.ts";
import { baseName } from "../ui/format.ts";

export interface LocationNames {
  computer?: string;
  folder?: string;
}

/** Gives the names of where a run works, as far as this person may know them. */
export function useLocationNames(): (run: Run) => LocationNames {
  const computers = useQuery(queries.computers).data;
  const folders = useQuery({ ...queries.folders, enabled: useCan("workspace_read") }).data;
  const { user } = useMe();
  return ({ targetId, folderId, project, workdir }) => {
    const computer = computers?.find(({ id }) => id === targetId);
    return {
      computer: computer && computers && computerLabel(computer, computers, user),
      folder: folders?.find(({ id }) => id === folderId)?.name ?? project ?? (workdir ? baseName(workdir) : undefined),
    };
  };
}

export function describeLocation(run: Run, { computer, folder }: LocationNames): string {
  return [folder, run.agent, computer].filter(Boolean).join(" · ");
}
