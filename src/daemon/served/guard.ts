import { randomUUID } from "node:crypto";
import { join, relative, resolve } from "node:path";
import type * as z from "zod";
import { type Action, judge } from "../../domain/policy/judge.ts";
import { parseAs } from "../../wire/json.ts";
import { AgentError, type DriverHost } from "../drivers/driver.ts";
import type { AgentContext } from "../run/services.ts";
import { destinationOf, isInside } from "../workspace/paths.ts";

export interface ServingContext extends Pick<AgentContext, "workdir" | "recorder" | "callClient" | "room"> {
  launch: Pick<AgentContext["launch"], "serves" | "rules">;
  askPermission: DriverHost["askPermission"];
}

const OPTIONS = [
  { optionId: "allow", name: "Allow", kind: "allow_once" },
  { optionId: "reject", name: "Reject", kind: "reject_once" },
];

export function paramsOf<T>(schema: z.ZodType<T>, params: unknown): T {
  const parsed = parseAs(schema, params);
  if (!parsed.ok) throw new AgentError("invalid_request", parsed.refusal.message);
  return parsed.value;
}

/** The place in the workdir that a path leads to, spelled without links. Any other path is refused. */
export async function confine(workdir: string, asked: string): Promise<string> {
  const [directory, destination] = await Promise.all([workdir, resolve(workdir, asked)].map(destinationOf));
  if (directory && destination && isInside(directory, destination)) {
    return join(workdir, relative(directory, destination));
  }
  throw new AgentError("invalid_request", `${asked} leads outside the run's directory. Use a path within it.`);
}

/** Refuses an action that a deny rule matches. If the match is uncertain, a person is asked. */
export async function enforceRules(context: ServingContext, title: string, action: Action): Promise<void> {
  const { decision, rule } = judge(context.launch.rules, action, context.workdir);
  if (rule?.decision !== "deny") return;
  if (decision === "ask" && (await isApproved(context, title, action))) return;
  throw new AgentError("invalid_request", `This agent's policy denies that, by the rule ${JSON.stringify(rule)}.`);
}

async function isApproved(context: ServingContext, title: string, { kind, command, paths }: Action): Promise<boolean> {
  const toolCallId = randomUUID();
  const toolCall = { toolCallId, title, kind, rawInput: { command }, locations: paths.map((path) => ({ path })) };
  const outcome = await context.askPermission(toolCall, OPTIONS);
  const approved = "optionId" in outcome && outcome.optionId === "allow";
  context.recorder.tools.update({ toolCallId, status: approved ? "completed" : "failed" });
  return approved;
}
