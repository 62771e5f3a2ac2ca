// No process can start inside workerd, so here the test plays the computer's end of the link.
import { vi } from "vitest";
import { controlPath } from "../../src/wire/control.ts";
import { runLinkPath } from "../../src/wire/link.ts";
import { admin, clientFor, type Person, Socket, unique } from "./service.ts";

export const ROOT = "/home/secret";

/** It passes for a listing, a diff, a search, a file and the facts of a workspace. */
const EMPTY_ANSWER = {
  path: "",
  parent: null,
  items: [],
  next: null,
  files: [],
  more: false,
  bytes: 0,
  truncated: false,
  repository: false,
  worktree: false,
};

const TRASH_ITEM = {
  ...{ id: "trash_1", runId: "run_1", reason: "discard", directory: "", path: "", files: [] },
  ...{ fileCount: 0, commitCount: 0, bytes: 0, expiresAt: "2030-01-01T00:00:00Z" },
};

const ANSWERS: Record<string, unknown> = {
  worktrees: [],
  prune: [],
  trash: [],
  trash_empty: [],
  trash_restore: { item: TRASH_ITEM },
  file: { content: EMPTY_ANSWER, isInDiff: true },
};

const select = (id: string, ...values: string[]) => ({
  id,
  name: id,
  category: id,
  type: "select",
  currentValue: values[0],
  options: values.map((value) => ({ value, name: value })),
});

/** One run's socket. Its agent starts, and begins each turn; the test reports the rest. */
export class Link {
  turnId?: string;
  /** The latest prompt, put together if it came in pieces. */
  prompt: any[] = [];
  #position = 0;
  #promptParts: string[] = [];

  constructor(readonly socket: Socket) {
    socket.onFrame = (order) => this.#obey(order);
    socket.send({ type: "resume", attempt: 1, position: 0, hasSpool: false });
    socket.send({ type: "ready", attempt: null, turnIds: [], interactionIds: [] });
  }

  #obey(order: any) {
    if (order.type === "start") {
      const configOptions = [select("model", "small", "large"), select("mode", "ask", "auto")];
      void this.report(
        { type: "workspace.ready", data: { workdir: order.launch.workdir ?? ROOT } },
        { type: "config.updated", data: { configOptions } },
        { type: "attempt.started", data: { attempt: 1, context: "new" } },
      );
    } else if (order.type === "prompt_part") {
      this.#promptParts.push(order.json);
    } else if (order.type === "prompt") {
      this.prompt = order.storedPrompt ? JSON.parse(this.#promptParts.splice(0).join("")) : order.prompt;
      this.turnId = order.turnId;
      const ending = this.prompt[0].text === "quick" ? [{ type: "turn.ended", data: { stopReason: "end_turn" } }] : [];
      void this.report({ type: "turn.started", data: {} }, ...ending);
    }
  }

  /** Resolves once the reports are stored. */
  report(...reports: object[]) {
    const [from, to] = [this.#position, ++this.#position];
    const { socket, turnId } = this;
    socket.send({ type: "batch", attempt: 1, from, to, reports: reports.map((report) => ({ turnId, ...report })) });
    const stored = socket.first(({ type, position }) => type === "ack" && position >= to);
    stored.catch(() => {});
    return stored;
  }

  say(text: string) {
    return this.report({
      type: "message.delta",
      data: { messageId: "m", role: "agent", content: { type: "text", text } },
    });
  }

  async ask(command = "make", id = unique("ask")) {
    const toolCall = { toolCallId: id, title: "Run", kind: "execute", rawInput: { command } };
    const options = [
      { optionId: "allow", name: "Allow", kind: "allow_once" },
      { optionId: "reject", name: "Reject", kind: "reject_once" },
    ];
    await this.report({ type: "interaction.asked", data: { id, kind: "permission", toolCall, options } });
    return id;
  }

  end() {
    return this.report({ type: "turn.ended", data: { stopReason: "end_turn" } });
  }

  order(type: string) {
    return this.socket.first((frame) => frame.type === type);
  }
}

/** Pairs a computer that offers the launcher `stub`, and brings it online. */
export async function connectComputer({ api }: Pick<Person, "api"> = { api: admin }, name = unique("computer")) {
  const { id, pairing } = await api.createTarget({ name });
  const { token } = await clientFor().pair({ code: pairing.code });
  const links = new Map<string, Promise<Link>>();
  const control = await Socket.dial(controlPath, token);
  control.onFrame = ({ type, runId, id, method }) => {
    if (type === "call") control.send({ type: "reply", id, result: ANSWERS[method] ?? EMPTY_ANSWER });
    if (type !== "attach" || links.has(runId)) return;
    links.set(
      runId,
      Socket.dial(runLinkPath(runId), token).then((socket) => new Link(socket)),
    );
    links.get(runId)!.catch(() => {});
  };
  const launchers = [{ name: "stub", driver: "acp" }];
  control.send({
    type: "hello",
    version: "0",
    platform: "test",
    launchers,
    warnings: [],
    roots: [ROOT],
    sandbox: { state: "off", detail: "" },
  });
  await control.first(({ type }) => type === "welcome");

  /** The link of a run, once its turn has started. */
  async function working(runId: string) {
    const link = await vi.waitUntil(() => links.get(runId), { timeout: 20_000, interval: 2 });
    await link.order("prompt");
    await link.report();
    return link;
  }

  async function startRun(by: Pick<Person, "api"> = { api }, request = {}) {
    const run = await by.api.createRun({ agent: "stub", targetId: id, prompt: "Work", ...request });
    return { ...run, link: await working(run.id) };
  }

  return { id, name, token, control, working, startRun };
}
