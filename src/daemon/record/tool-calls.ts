import * as z from "zod";
import { foldToolCall, textContent } from "../../domain/views/tool-calls.ts";
import type { ToolCall } from "../../wire/content.ts";
import type { ReportOf } from "../../wire/events.ts";
import { OpenCall } from "./open-call.ts";
import { TerminalTexts } from "./terminal-text.ts";

type ToolReport = ReportOf<"tool.call" | "tool.update" | "tool.result" | "tool.finished">;

type SendReport = (report: ToolReport, inBackground: boolean) => void;

/** How codex-acp and others report a terminal of their own. */
const TerminalPiece = z.object({ terminal_id: z.string().optional(), data: z.string() });
const TerminalMeta = z.looseObject({
  terminal_info: z.unknown().optional(),
  terminal_output: TerminalPiece.optional(),
  terminal_output_delta: TerminalPiece.optional(),
});

const isFinal = ({ status }: ToolCall): boolean => status === "completed" || status === "failed";

/** Reports each tool call as one `tool.call`, its updates and one `tool.result`, under an id unique in the run. */
export class ToolCalls {
  readonly #attempt: number;
  readonly #send: SendReport;
  readonly #terminals = new TerminalTexts();
  /** Both are keyed by the agent's own ids. */
  readonly #open = new Map<string, OpenCall>();
  readonly #uses = new Map<string, number>();
  /** The agent's ids of the calls that started a background task which still runs. */
  readonly #taskCalls = new Set<string>();
  readonly #onCompleted: (call: ToolCall) => void;
  #inTurn = false;

  constructor(attempt: number, send: SendReport, onCompleted: (call: ToolCall) => void = () => {}) {
    this.#onCompleted = onCompleted;
    this.#attempt = attempt;
    this.#send = send;
  }

  beginTurn(): void {
    this.#inTurn = true;
  }

  /** The service fails the calls that a turn leaves open, so they only need their last output. */
  endTurn(): void {
    for (const [terminalId, { command, text }] of this.#terminals.takeUnshown()) {
      const content = [textContent(text)];
      this.announce({ toolCallId: terminalId, title: command, kind: "execute", status: "completed", content });
    }
    for (const [agentId, call] of this.#open) {
      const withheld = call.takeWithheld();
      if (Object.keys(withheld).length > 0) this.#emitUpdate(agentId, { toolCallId: call.id, ...withheld });
      if (call.inTurn) this.#close(agentId);
    }
    this.#inTurn = false;
  }

  /** Keeps a call and its later steps open past the turn's end, and returns the id that the log has for it. */
  moveToBackground(agentId: string): string {
    this.#taskCalls.add(agentId);
    const call = this.#open.get(agentId);
    if (call) call.inTurn = false;
    return this.#idOf(agentId);
  }

  /** Gives a result to whatever a background task has left open. */
  endBackground(agentId: string, status: "completed" | "failed"): void {
    this.#failSteps(agentId);
    this.#change({ toolCallId: agentId, status });
    this.#taskCalls.delete(agentId);
  }

  /** The call that started the background task to which this call belongs. It may be the call itself. */
  taskCallOf(agentId: string | undefined): string | undefined {
    if (agentId === undefined || this.#taskCalls.has(agentId)) return agentId;
    return this.taskCallOf(this.#open.get(agentId)?.parentId);
  }

  /** An id that has had its result begins a new call. */
  announce(call: ToolCall): void {
    const [change, output] = this.#withoutTerminals(call);
    const agentId = call.toolCallId;
    const isOpen = this.#open.has(agentId);
    if (!isFinal(change)) {
      if (isOpen) this.#change(change);
      else this.#begin(change);
      if (output) this.append(agentId, output);
    } else if (isOpen) {
      if (output) this.append(agentId, output);
      this.#change(change);
    } else {
      const whole = output ? foldToolCall(change, { toolCallId: agentId, appendedText: output }) : change;
      this.#emit(call.parentToolCallId, { type: "tool.finished", data: this.#named(whole) });
      if (whole.status === "completed") this.#onCompleted(whole);
      this.#close(agentId);
    }
  }

  update(call: ToolCall): void {
    const agentId = call.toolCallId;
    if (this.#open.has(agentId) || !this.#uses.has(agentId)) this.announce(call);
    else this.#emitUpdate(agentId, this.#withLogIds(this.#withoutTerminals(call)[0]));
  }

  append(agentId: string, text: string): void {
    this.#emitUpdate(agentId, this.#open.get(agentId)?.append(text));
  }

  /** The call with what the agent has said of it before, still under the agent's own ids. */
  whole(call: ToolCall): ToolCall {
    const { toolCallId, parentToolCallId } = call;
    const open = this.#open.get(toolCallId);
    return open
      ? { ...foldToolCall(open.current, call), toolCallId, parentToolCallId: parentToolCallId ?? open.parentId }
      : call;
  }

  /** All that is known of the call that a permission is about, which is announced first if it was not. */
  describe(call: ToolCall): ToolCall {
    const [change] = this.#withoutTerminals(call);
    const open = this.#open.get(call.toolCallId) ?? this.#begin(change);
    return foldToolCall(open.current, this.#withLogIds(change));
  }

  openTerminal(terminalId: string, command: string): void {
    this.#terminals.get(terminalId).command = command;
  }

  terminalOutput(terminalId: string, text: string): void {
    const { shownBy } = this.#terminals.add(terminalId, text);
    if (shownBy !== undefined) this.append(shownBy, text);
  }

  /** The call under an id that no earlier one has. */
  #named(call: ToolCall): ToolCall {
    const agentId = call.toolCallId;
    this.#uses.set(agentId, (this.#uses.get(agentId) ?? 0) + 1);
    return this.#withLogIds(call);
  }

  #withLogIds(call: ToolCall): ToolCall {
    const { toolCallId, parentToolCallId: parent } = call;
    return { ...call, toolCallId: this.#idOf(toolCallId), ...(parent && { parentToolCallId: this.#idOf(parent) }) };
  }

  #failSteps(parentId: string): void {
    for (const [agentId, step] of this.#open) {
      if (step.parentId !== parentId || this.#taskCalls.has(agentId)) continue;
      this.#failSteps(agentId);
      this.#change({ toolCallId: agentId, status: "failed" });
    }
  }

  #begin(call: ToolCall): OpenCall {
    const { toolCallId: agentId, parentToolCallId: parent } = call;
    // A parent must be known before its step, so that an agent cannot make two calls each other's parent.
    const parentId = parent && this.#uses.has(parent) && !this.#uses.has(agentId) ? parent : undefined;
    const data = this.#named(call);
    const inBackground = this.#taskCalls.has(agentId) || this.taskCallOf(parentId) !== undefined;
    const open = new OpenCall(data, this.#inTurn && !inBackground, parentId);
    this.#open.set(agentId, open);
    this.#emit(agentId, { type: "tool.call", data });
    return open;
  }

  #change(change: ToolCall): void {
    const open = this.#open.get(change.toolCallId);
    if (!open) return;
    const data = this.#withLogIds(change);
    if (isFinal(change)) {
      if (change.status === "completed") this.#onCompleted(foldToolCall(open.current, data));
      this.#emit(change.toolCallId, { type: "tool.result", data: open.result(data) });
      this.#close(change.toolCallId);
    } else {
      this.#emitUpdate(change.toolCallId, open.update(data));
    }
  }

  #close(agentId: string): void {
    this.#open.delete(agentId);
    this.#terminals.forgetShownBy(agentId);
  }

  #emit(agentId: string | undefined, report: ToolReport): void {
    this.#send(report, this.taskCallOf(agentId) !== undefined);
  }

  #emitUpdate(agentId: string, data: ReportOf<"tool.update">["data"] | undefined): void {
    if (data) this.#emit(agentId, { type: "tool.update", data });
  }

  #idOf(agentId: string): string {
    const use = this.#uses.get(agentId) ?? 1;
    return this.#attempt === 1 && use === 1 ? agentId : `${agentId}~${this.#attempt}.${use}`;
  }

  /** Replaces a call's terminals with their text. The second value is new output that came only in `_meta`. */
  #withoutTerminals(call: ToolCall): [ToolCall, string?] {
    const meta = call._meta ? TerminalMeta.safeParse(call._meta).data : undefined;
    if (!meta) return [this.#terminals.inline(call)];
    const { terminal_info: _info, terminal_output, terminal_output_delta, ...otherMeta } = meta;
    const { _meta, ...fields } = call;
    const piece = terminal_output_delta ?? terminal_output;
    if (piece) this.#terminals.add(piece.terminal_id ?? call.toolCallId, piece.data).shownBy = call.toolCallId;
    const plain = Object.keys(otherMeta).length > 0 ? { ...fields, _meta: otherMeta } : fields;
    const inlined = this.#terminals.inline(plain);
    return [inlined, inlined === plain ? piece?.data : undefined];
  }
}
