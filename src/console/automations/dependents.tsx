import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { describeDependents } from "../../domain/views/automations.ts";
import type { Dependency } from "../../wire/automations.ts";
import { api } from "../data/client.ts";
import { queries } from "../data/queries.ts";

/** A sentence that names the automations which a removal stops, if there are any. */
export function Dependents({ on, id }: Dependency): ReactNode {
  const { data } = useQuery({
    queryKey: [...queries.automations.queryKey, "dependents", on, id],
    queryFn: async () => (await api.listDependents({ on, id })).items,
  });
  if (!data?.length) return null;
  const lead = on === "share" ? "A guest's automations stop with their share. Guests have" : "This stops";
  return <strong>{` ${lead} ${describeDependents(data)}.`}</strong>;
}
