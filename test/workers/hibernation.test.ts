import { evictAllDurableObjects, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, it } from "vitest";
import { connectComputer, ROOT } from "./computer.ts";
import { ADMIN_TOKEN, admin, eventsOf, ringAlarm, Socket, skip } from "./service.ts";

async function editorInTurn() {
  const computer = await connectComputer();
  const editor = await Socket.editor(ADMIN_TOKEN, `stub?target=${computer.id}`);
  const { sessionId: id } = (await editor.call("session/new", { cwd: ROOT })).result;
  const turn = editor.call("session/prompt", { sessionId: id, prompt: [{ type: "text", text: "Work" }] });
  return { computer, editor, id, turn, link: await computer.working(id) };
}

it("carries an answer to the agent, and the reply to the editor, with every object evicted at each step", async () => {
  const { editor, id, turn, link } = await editorInTurn();
  const interactionId = await link.ask();
  const asked = await editor.first(({ method }) => method === "session/request_permission");

  await evictAllDurableObjects();
  editor.send({ jsonrpc: "2.0", id: asked.id, result: { outcome: { outcome: "selected", optionId: "allow" } } });
  expect(await link.order("answer")).toMatchObject({ id: interactionId, outcome: { optionId: "allow" } });

  await evictAllDurableObjects();
  await link.say("done");
  await evictAllDurableObjects();
  await link.end();
  expect((await turn).result).toEqual({ stopReason: "end_turn" });
  expect(editor.frames.filter(({ params }) => params?.update?.content?.text === "done")).toHaveLength(1);
  expect(editor.frames.filter(({ method }) => method === "session/request_permission")).toHaveLength(1);
  expect((await admin.getRun({ id })).status).toBe("idle");
});

it("goes on feeding a reader from where it was, after an eviction", async () => {
  const { id, link } = await (await connectComputer()).startRun();
  const reader = await Socket.dial(`/v1/runs/${id}/events`, ADMIN_TOKEN);
  await link.say("one");
  await evictAllDurableObjects();
  await link.say("two");
  await expect.poll(() => reader.frames.flatMap(({ items }) => items)).toEqual(await eventsOf(id));
});

it("leaves no alarm on a run that is blocked", async () => {
  const { id, link } = await (await connectComputer()).startRun();
  await link.ask();
  await ringAlarm(id);
  expect(await runInDurableObject(env.RUN.getByName(id), (_, { storage }) => storage.getAlarm())).toBeNull();
});

it("wakes from a snapshot to the state that the whole log gives", async () => {
  const { id, link } = await (await connectComputer()).startRun();
  await link.report(
    { type: "tool.call", data: { toolCallId: "open" } },
    { type: "usage.updated", data: { inputTokens: 7 } },
  );
  await link.ask();
  await link.say("x".repeat(400_000));
  await link.say("after the snapshot");
  const view = () => Promise.all([admin.getRun({ id }), admin.getRuntime({ id })]);
  const awake = await view();

  await evictAllDurableObjects();
  expect(await view()).toEqual(awake);
  const dropped = await runInDurableObject(
    env.RUN.getByName(id),
    (_, { storage }) => storage.sql.exec("DELETE FROM parts WHERE name = 'checkpoint'").rowsWritten,
  );
  await evictAllDurableObjects();
  expect(dropped).toBeGreaterThan(0);
  expect(await view()).toEqual(awake);
});

it("denies by alarm what nobody has answered in time", async () => {
  const computer = await connectComputer();
  await admin.createRevision({ name: "hasty", launcher: "stub", permissionPolicy: { expireAfterSeconds: 600 } });
  const { id, link } = await computer.startRun(undefined, { agent: "hasty" });
  await link.ask();
  await ringAlarm(id);
  expect((await admin.getRun({ id })).status).toBe("blocked");

  await evictAllDurableObjects();
  skip(601_000);
  await ringAlarm(id);
  expect((await link.order("answer")).outcome).toEqual({ optionId: "reject" });
  expect((await admin.listRunInteractions({ id })).items).toMatchObject([{ by: { via: "expiry" } }]);
});

it("gives up a prewarmed agent that no run adopts, and leaves nothing of it", async () => {
  const computer = await connectComputer();
  const { id } = await admin.createRuntime({ agent: "stub", targetId: computer.id });
  expect((await admin.listRuns({ targetId: computer.id })).items).toEqual([]);
  await expect(admin.getRun({ id })).rejects.toMatchObject({ code: "not_found" });

  skip(301_000);
  await ringAlarm(id);
  await computer.control.first(({ type, runId }) => type === "release" && runId === id);
  expect(await runInDurableObject(env.RUN.getByName(id), (_, { storage }) => [...storage.kv.list()])).toEqual([]);
  expect((await admin.listRuns({ targetId: computer.id })).items).toEqual([]);
});

it("treats a socket that fails like one that closes, in each of the three objects", async () => {
  const fail = (tag: string) => (object: DurableObject, ctx: DurableObjectState) =>
    object.webSocketError!(ctx.getWebSockets(tag)[0]!, new Error("Lost"));
  const { computer, editor, id, link } = await editorInTurn();
  const isWatched = () => link.socket.frames.findLast(({ type }) => type === "pace").watched;
  await expect.poll(isWatched).toBe(true);

  const connection = env.ACP_CONNECTION.get(env.ACP_CONNECTION.idFromString(editor.headers.get("acp-connection-id")!));
  await runInDurableObject(connection, fail("client"));
  await expect.poll(isWatched).toBe(false);

  await Socket.dial(`/v1/runs/${id}/events`, ADMIN_TOKEN);
  await expect.poll(isWatched).toBe(true);
  await runInDurableObject(env.RUN.getByName(id), fail("reader"));
  await expect.poll(isWatched).toBe(false);

  await runInDurableObject(env.TARGET.getByName(computer.id), fail("control"));
  expect((await admin.getTarget({ id: computer.id })).online).toBe(false);
});
