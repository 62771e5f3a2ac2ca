/** Fetches from a run what a slice of its log refers to, and that came before the slice. */
import { OUTPUT_TAIL, type Viewer } from "../../src/domain/acp/updates.ts";
import { unpack } from "../../src/service/packed.ts";
import type { RunEvent } from "../../src/wire/events.ts";
import type { ConnectionContext } from "./context.ts";
import type { Session } from "./sessions.ts";

/** A prompt is shown when its turn starts. The editor that waits for that turn has shown the prompt already. */
export async function recallRequests(
  connection: ConnectionContext,
  session: Session,
  events: RunEvent[],
): Promise<Viewer["requests"]> {
  const requests: Viewer["requests"] = new Map();
  for (const event of events) {
    const { turnId = "" } = event;
    if (event.type === "turn.requested") requests.set(turnId, event);
    const isKnown = requests.has(turnId) && !requests.get(turnId)?.data.storedPrompt;
    if (event.type !== "turn.started" || event.data.origin || isKnown) continue;
    if (turnId in session.prompts && !session.load) continue;
    const request = unpack(await connection.platform.run(session.runId).turnRequest(turnId));
    if (request) requests.set(turnId, request);
  }
  return requests;
}

/** After hibernation, the output that a slice adds to is no longer in memory. */
export async function recallOutputs(
  connection: ConnectionContext,
  session: Session,
  events: RunEvent[],
  after: number,
): Promise<void> {
  if (!events.some(({ type }) => type === "tool.update")) return;
  const outputs = connection.outputs(session);
  const begun = new Set<string>();
  for (const { type, data } of events) {
    if (type === "tool.call") begun.add(data.toolCallId);
    if (type !== "tool.update" || !data.appendedText || begun.has(data.toolCallId) || outputs.has(data.toolCallId))
      continue;
    const output = await connection.platform.run(session.runId).toolOutput(data.toolCallId, after, OUTPUT_TAIL);
    outputs.set(data.toolCallId, output ?? "…");
  }
}
