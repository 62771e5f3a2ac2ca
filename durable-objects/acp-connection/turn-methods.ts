/** The methods that drive a session. Each issues the command that its /v1 route does. */
import { optionsFor } from "../../src/domain/acp/handshake.ts";
import { PathMap } from "../../src/domain/acp/paths.ts";
import { endedReply, heldReply } from "../../src/domain/acp/requests.ts";
import type { Command, PromptCommand } from "../../src/domain/run/commands.ts";
import { requireOnline } from "../../src/service/computers.ts";
import { derivedId, newId } from "../../src/service/ids.ts";
import { storeIfLong } from "../../src/service/long-prompts.ts";
import { pack } from "../../src/service/packed.ts";
import { actionToConfigure, execute, otherPrimary, permit, type RunAccess } from "../../src/service/runs.ts";
import * as acp from "../../src/wire/acp.ts";
import { type ConfigValue, isModeOption } from "../../src/wire/content.ts";
import { unwrap } from "../../src/wire/errors.ts";
import type { ConnectionContext } from "./context.ts";
import { type AcpMethod, method } from "./method.ts";
import type { Session } from "./sessions.ts";

const prompt = method(acp.PromptParams, async (connection, { sessionId, prompt: blocks, _meta }, requestId) => {
  const { platform, editor, sessions } = connection;
  const session = sessions.require(sessionId);
  const access = permit(await connection.currentAccess(session.runId), "drive");
  const { clientId } = editor.state;
  const { key, resent = false } = _meta?.runhold ?? {};
  const turnId = key ? await derivedId("turn", clientId, key) : newId("turn");
  const workdir = access.run.workdir ?? "/";
  const toAgent = new PathMap(session.cwd ?? workdir, workdir);
  const command: PromptCommand = {
    type: "prompt",
    turnId,
    prompt: blocks.map((block) => toAgent.block(block)),
    by: connection.by(access),
    clientId,
    otherPrimary: await otherPrimary(platform, access),
  };

  // This prompt would wait behind a question that the client no longer shows, so the next delivery puts it again.
  const hidden = Object.entries(session.asked).filter(
    ([, it]) => it.dismissed || editor.state.quirks?.asksOnlyInPrompt,
  );
  connection.withdrawQuestions(
    session,
    hidden.map(([id]) => id),
  );
  // The request is recorded before the command is sent, because the turn may end before that call returns.
  session.prompts[turnId] = requestId;
  if (session.muted) await connection.follow(Object.assign(session, { muted: false }));
  sessions.save(session);
  try {
    await submit(connection, access, command, resent);
  } catch (error) {
    delete session.prompts[turnId];
    sessions.save(session);
    throw error;
  }
  if (resent) await replyIfOver(connection, session, turnId);
  return undefined;
});

/**
 * Sends the prompt to the run, or refuses if the computer is offline, so that the editor does not wait in silence. A
 * prompt that a bridge resends is never refused for that, because the log may have it already.
 */
async function submit(
  { platform }: ConnectionContext,
  { run, computer }: RunAccess,
  command: PromptCommand,
  resent: boolean,
): Promise<void> {
  const commands = pack([await storeIfLong(platform, run.id, command)]);
  let result = await platform.run(run.id).execute(commands, { linkedOnly: !resent });
  if (!result.ok && result.refusal.code === "computer_offline") {
    await requireOnline(platform, computer);
    result = await platform.run(run.id).execute(commands, {});
  }
  unwrap(result);
}

/** Replies to a resent prompt whose turn has ended or is held. The bridge may have got every update and lost only the reply. */
async function replyIfOver(connection: ConnectionContext, session: Session, turnId: string): Promise<void> {
  const run = connection.platform.run(session.runId);
  const [ending, summary] = await Promise.all([run.turnEnding(turnId), run.summary()]);
  const hold = summary?.runtime.turns.find(({ id }) => id === turnId)?.hold;
  const hasReadEnding = ending && ending.seq <= connection.cursor(session);
  const reply = hasReadEnding ? endedReply(ending.data) : hold && heldReply(session.runId, hold);
  const requestId = session.prompts[turnId];
  if (!reply || requestId === undefined) return;
  connection.editor.reply(requestId, reply);
  delete session.prompts[turnId];
  connection.sessions.save(session);
}

async function cancel(connection: ConnectionContext, session: Session, turnId?: string): Promise<undefined> {
  const access = permit(await connection.currentAccess(session.runId), "manage");
  const command: Command = { type: "cancel", turnId, by: connection.by(access) };
  unwrap(await connection.platform.run(session.runId).execute(pack([command]), {}));
}

/** The session and turn of a prompt that waits for its reply. */
function findPrompt(
  { sessions }: ConnectionContext,
  requestId: unknown,
): { session: Session; turnId: string } | undefined {
  for (const session of sessions.all()) {
    const turnId = Object.keys(session.prompts).find((id) => session.prompts[id] === requestId);
    if (turnId) return { session, turnId };
  }
  return undefined;
}

const cancelRequest = method(acp.CancelRequestParams, async (connection, { requestId }) => {
  const waiting = findPrompt(connection, requestId);
  return waiting && cancel(connection, waiting.session, waiting.turnId);
});

async function configure(
  connection: ConnectionContext,
  access: RunAccess,
  optionId: string,
  value: ConfigValue,
): Promise<RunAccess> {
  permit(access, actionToConfigure(access, optionId));
  return execute(connection.platform, access, { type: "configure", optionId, value, by: connection.by(access) });
}

const setOption = method(acp.SetOptionParams, async (connection, { sessionId, configId, value }) => {
  const access = await connection.freshAccess(connection.sessions.require(sessionId).runId);
  const { runtime } = await configure(connection, access, configId, value);
  return { configOptions: optionsFor(connection.editor.client, runtime.configOptions) };
});

const setMode = method(acp.SetModeParams, async (connection, { sessionId, modeId }) => {
  const access = await connection.freshAccess(connection.sessions.require(sessionId).runId);
  await configure(connection, access, access.runtime.configOptions.find(isModeOption)?.id ?? "mode", modeId);
  return {};
});

export const turnMethods: Record<string, AcpMethod> = {
  "session/prompt": prompt,
  "session/set_config_option": setOption,
  "session/set_mode": setMode,
};

export const notifications: Record<string, AcpMethod> = {
  "session/cancel": method(acp.SessionParams, (connection, { sessionId }) =>
    cancel(connection, connection.sessions.require(sessionId)),
  ),
  "$/cancel_request": cancelRequest,
};
