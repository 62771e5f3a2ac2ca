/** An ACP agent that needs no model: each prompt is a shell command, which it runs once it is allowed to. */
import { randomUUID } from "node:crypto";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import { VERSION } from "../../wire/version.ts";
import { runTurn } from "./turn.ts";

const sessions = new Map<string, { cwd: string; turn?: AbortController }>();

acp
  .agent({ name: "runhold-shell" })
  .onRequest("initialize", () => ({
    protocolVersion: 1,
    agentInfo: { name: "runhold-shell", title: "Shell", version: VERSION },
    // Without `embeddedContext` a briefing would come as text, and be taken for part of the command.
    agentCapabilities: { sessionCapabilities: { resume: {} }, promptCapabilities: { embeddedContext: true } },
  }))
  .onRequest("session/new", ({ params: { cwd } }) => {
    const sessionId = randomUUID();
    sessions.set(sessionId, { cwd });
    return { sessionId };
  })
  // Each command has a shell of its own, so the directory is all that there is to restore.
  .onRequest("session/resume", ({ params: { sessionId, cwd } }) => {
    sessions.set(sessionId, { cwd });
    return {};
  })
  .onRequest("session/prompt", async ({ params: { sessionId, prompt }, client, signal }) => {
    const session = sessions.get(sessionId);
    if (!session) throw acp.RequestError.resourceNotFound(sessionId);
    const command = prompt.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
    if (!command.trim()) throw acp.RequestError.invalidParams(undefined, "send the command to run as text");
    session.turn = new AbortController();
    const stopped = AbortSignal.any([session.turn.signal, signal]);
    return { stopReason: await runTurn({ client, sessionId, cwd: session.cwd, command: command.trim(), stopped }) };
  })
  .onNotification("session/cancel", ({ params }) => sessions.get(params.sessionId)?.turn?.abort())
  .connect(acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin) as ReadableStream));
