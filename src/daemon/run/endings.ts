/** Why an attempt ends, in the words that a turn cut by it will carry. */
import type { Failure } from "../../wire/events.ts";
import type { AgentExit } from "./services.ts";

export interface AttemptEnding {
  reason: "exited" | "failed_to_start" | "idle" | "unresponsive" | "daemon_stopped" | "lost" | "closed";
  error?: Failure;
}

const CONTINUE = "Send another prompt to continue.";

export function daemonStopped(computer: string): AttemptEnding {
  const message = `Runhold was stopped on "${computer}". Start it there with: runhold connect. ${CONTINUE}`;
  return { reason: "daemon_stopped", error: { code: "daemon_stopped", message } };
}

export function daemonLost(computer: string): AttemptEnding {
  const message = `Runhold on "${computer}" was killed, or the computer went down. It is back now. ${CONTINUE}`;
  return { reason: "lost", error: { code: "attempt_lost", message } };
}

export function unresponsive(computer: string): AttemptEnding {
  const message = `The agent on "${computer}" ignored a cancel, so it was stopped. ${CONTINUE}`;
  return { reason: "unresponsive", error: { code: "agent_unresponsive", message } };
}

export function startTimedOut(computer: string, ms: number): AttemptEnding {
  const message = `The agent on "${computer}" was not ready within ${ms / 1000} s. Check it there with: runhold doctor`;
  return { reason: "failed_to_start", error: { code: "start_timeout", message } };
}

export function exitFailure(computer: string, { exitCode, signal, stderr }: AgentExit, started: boolean): Failure {
  const how = signal ? `was killed by ${signal}` : `exited with code ${exitCode}`;
  const advice = started ? CONTINUE : "Check it there with: runhold doctor";
  const lastOutput = stderr?.trim() ? `\nIt last printed:\n${stderr.trim().slice(-500)}` : "";
  const message = `The agent on "${computer}" ${how}${started ? "" : " before it was ready"}. ${advice}${lastOutput}`;
  return { code: "agent_exited", message };
}
