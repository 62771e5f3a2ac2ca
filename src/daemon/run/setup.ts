import { actionOf } from "../../domain/policy/action.ts";
import type { PermissionOption, ToolCall } from "../../wire/content.ts";
import { messageOf } from "../../wire/errors.ts";
import { SETUP_ID } from "../../wire/workspaces.ts";
import type { Recorder } from "../record/recorder.ts";
import type { BackgroundTasks } from "./background-tasks.ts";
import type { Permissions } from "./permissions.ts";
import type { OpenWorkspace, SetupCommand, SupervisedAgent } from "./services.ts";

const OPTIONS: PermissionOption[] = [
  { optionId: "allow", name: "Run it, here and in later worktrees", kind: "allow_once" },
  { optionId: "reject", name: "Go on without it", kind: "reject_once" },
];

export interface SetupContext {
  workspace: OpenWorkspace;
  agent: SupervisedAgent;
  permissions: Permissions;
  recorder: Recorder;
  background: BackgroundTasks;
  /** Aborts when a person stops the command, or the agent is stopped. */
  signal: AbortSignal;
}

/**
 * Runs a new worktree's set-up command, once it is approved. The run shows it as a tool call and a background task,
 * so that its output can be watched and it can be stopped. If it fails, the run goes on with a warning.
 */
export async function setUpWorktree(context: SetupContext): Promise<void> {
  const { workspace, recorder } = context;
  const warn = (cause: string): void =>
    recorder.notify("warning", "setup_failed", `The worktree is not set up, and may lack its dependencies. ${cause}`);
  try {
    const setup = await workspace.pendingSetup();
    const failure = setup && (await approveAndRun(setup, context));
    if (failure) warn(failure);
  } catch (error) {
    warn(messageOf(error));
  }
}

async function approveAndRun(setup: SetupCommand, context: SetupContext): Promise<string | undefined> {
  const { agent, recorder, background, signal } = context;
  const { command, directory: cwd } = setup;
  const title = `Set up the worktree: ${command}`;
  const call: ToolCall = { toolCallId: SETUP_ID, title, kind: "execute", rawInput: { command, cwd } };
  recorder.tools.announce({ ...call, status: "pending" });
  const approval = await approve(setup, call, context.permissions);
  if (approval !== "allowed") {
    recorder.tools.update({ toolCallId: SETUP_ID, status: "failed" });
    // A question that was withdrawn is asked again when the agent next starts.
    if (approval === "denied") await setup.finish();
    return "Its set-up command was not approved.";
  }

  recorder.tools.update({ toolCallId: SETUP_ID, status: "in_progress" });
  background.started({ id: SETUP_ID, title, kind: "command", toolCallId: SETUP_ID });
  const failure = await setup
    .during(() => agent.runCommand(command, cwd, signal, (text) => recorder.tools.append(SETUP_ID, text)))
    .catch((error) => `could not be started (${messageOf(error)})`);
  if (!signal.aborted) await setup.finish();
  background.ended(SETUP_ID, { status: failure ? "failed" : "completed" });
  return failure && `Its set-up command ${signal.aborted ? "was stopped" : failure}.`;
}

/** The rules come first. Where they leave it to a person, that person's approval stands until the command changes. */
async function approve(
  setup: SetupCommand,
  call: ToolCall,
  permissions: Permissions,
): Promise<"allowed" | "denied" | "withdrawn"> {
  const needsPerson = permissions.rulebook.judge(actionOf(call)).decision === "ask";
  if (needsPerson && setup.isApproved()) return "allowed";
  const asking = new AbortController();
  const stopAsking = (): void => asking.abort();
  if (needsPerson) setup.whenApproved(asking.signal).then(stopAsking, () => {});
  const outcome = await permissions.ask(call, OPTIONS, asking.signal).finally(stopAsking);
  if (!("optionId" in outcome)) return needsPerson && setup.isApproved() ? "allowed" : "withdrawn";
  if (outcome.optionId !== "allow") return "denied";
  if (needsPerson) await setup.approve();
  return "allowed";
}
