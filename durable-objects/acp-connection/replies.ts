/** The client's replies to what it was asked: a person's answers, and the results of an agent's calls. */
import { answerIn } from "../../src/domain/acp/requests.ts";
import { noticeUpdates } from "../../src/domain/acp/updates.ts";
import type { Command } from "../../src/domain/run/commands.ts";
import { newId } from "../../src/service/ids.ts";
import { pack } from "../../src/service/packed.ts";
import { permit } from "../../src/service/runs.ts";
import type { RpcMessage } from "../../src/wire/jsonrpc.ts";
import type { ConnectionContext } from "./context.ts";
import type { Session } from "./sessions.ts";

type Response = Extract<RpcMessage, { kind: "response" }>;

export function callRequestId({ runId }: Session, callId: string): string {
  return `call:${runId}:${callId}`;
}

function interactionAskedIn(session: Session, { id }: Response): string | undefined {
  return Object.keys(session.asked).find((interactionId) => session.asked[interactionId]?.requestId === id);
}

/** A reply to nothing that is open is a late one, and is ignored. */
export async function takeReply(connection: ConnectionContext, response: Response): Promise<void> {
  for (const session of connection.sessions.all()) {
    const interactionId = interactionAskedIn(session, response);
    if (interactionId) return takeAnswer(connection, session, interactionId, response);
    const callId = session.calls.find((id) => callRequestId(session, id) === response.id);
    if (callId) return takeCallResult(connection, session, callId, response);
  }
}

async function takeAnswer(
  connection: ConnectionContext,
  session: Session,
  interactionId: string,
  { id, result }: Response,
): Promise<void> {
  session.asked[interactionId] = { requestId: String(id), answered: true };
  const answer = answerIn(result);
  // The session is saved here only if the run will not change. Otherwise the run's next delivery saves it.
  if (!answer) return connection.sessions.save(session);
  const access = permit(await connection.currentAccess(session.runId), "decide");
  const command: Command = { type: "respond", interactionId, answer, by: connection.by(access) };
  const responded = await connection.platform.run(session.runId).execute(pack([command]), {});
  if (responded.ok || responded.refusal.code === "already_resolved") return;
  connection.sessions.save(session);
  const message = `The answer was not taken, and the agent still waits. ${responded.refusal.message}`;
  connection.show(
    session,
    noticeUpdates(
      connection.editor.client,
      { severity: "error", code: responded.refusal.code, message },
      newId("notice"),
    ),
  );
}

async function takeCallResult(
  connection: ConnectionContext,
  session: Session,
  callId: string,
  { result, error }: Response,
): Promise<void> {
  permit(await connection.recentAccess(session.runId), "drive");
  session.calls = session.calls.filter((id) => id !== callId);
  connection.sessions.save(session);
  await connection.answerCall(
    session,
    callId,
    error ? { error: { code: "client_error", message: error.message } } : { result },
  );
}
