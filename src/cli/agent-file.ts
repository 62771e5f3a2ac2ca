import { readJsonFile } from "../client/read-json-file.ts";
import { completeRevision } from "../domain/revisions.ts";
import { type AgentSpec, NewRevision } from "../wire/agents.ts";
import { Slug } from "../wire/common.ts";
import { RunholdError } from "../wire/errors.ts";

const AgentFile = NewRevision.extend({ name: Slug.optional() });

/** A revision as a person writes it, and with its defaults filled in. */
export async function readAgentFile(path: string): Promise<{ name?: string; draft: NewRevision; spec: AgentSpec }> {
  const file = await readJsonFile(path, AgentFile);
  if (!file) throw new RunholdError("invalid_request", `There is no file ${path}. Start one with: runhold agents show`);
  const { name, ...draft } = file;
  const spec = completeRevision(draft);
  if (!spec.ok) throw new RunholdError(spec.refusal.code, `${path} has a mistake. ${spec.refusal.message}`);
  return { name, draft, spec: spec.value };
}
