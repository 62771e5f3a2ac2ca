import { foldToolCall } from "../../domain/views/tool-calls.ts";
import type { ToolCall, ToolContent } from "../../wire/content.ts";
import type { ReportOf } from "../../wire/events.ts";
import { nestsDeeperThan } from "../../wire/json.ts";
import { KiB, limits } from "../../wire/limits.ts";
import { CUT_MARK, headOf } from "../link/serialize.ts";

type Update = ReportOf<"tool.update">["data"];
type OutputField = "content" | "rawOutput";

/** A field may be replaced this often, or while it is this small, without counting as growing output. */
const FREE_SNAPSHOTS = 4;
const SMALL_SNAPSHOT = KiB;

/** A tool call that has no result yet. It keeps the log's size linear in the size of the call's output. */
export class OpenCall {
  /** The call as the log has it. */
  #stored: ToolCall;
  /** Snapshots of growing output that the next one is likely to replace. */
  #withheld: Pick<ToolCall, OutputField> = {};
  #snapshots: Partial<Record<OutputField, { count: number; lastSize: number; storedSize: number }>> = {};
  #appended = 0;

  constructor(
    call: ToolCall,
    /** Whether the end of the running turn closes this call. */
    public inTurn: boolean,
    /** The agent's id of the call that started the sub-agent whose step this is. */
    readonly parentId?: string,
  ) {
    this.#stored = call;
  }

  get id(): string {
    return this.#stored.toolCallId;
  }

  /** The call as the agent has it. */
  get current(): ToolCall {
    return { ...this.#stored, ...this.#withheld };
  }

  /** What to store for an update, if anything. */
  update(change: ToolCall): Update | undefined {
    const { content, rawOutput, ...rest } = change;
    const update: Update = rest;
    const growth = content ? growthOf(this.#stored.content ?? [], content) : undefined;
    if (growth !== undefined) {
      delete this.#withheld.content;
      Object.assign(update, this.#withinLimit(growth));
    } else if (content && this.#isWorthStoring("content", content)) {
      update.content = content;
    }
    if (rawOutput != null && this.#isWorthStoring("rawOutput", rawOutput)) update.rawOutput = rawOutput;
    // Agents repeat the status with each piece of output, which would keep the pieces from being joined.
    if ((content || rawOutput != null) && update.status === this.#stored.status) delete update.status;
    return this.#store(update);
  }

  append(text: string): Update | undefined {
    return this.#store({ toolCallId: this.id, ...this.takeWithheld(), ...this.#withinLimit(text) });
  }

  takeWithheld(): Pick<ToolCall, OutputField> {
    const withheld = this.#withheld;
    this.#withheld = {};
    return withheld;
  }

  /** The call's result. It gets the whole output if the log so far has that only in pieces, or has not got it. */
  result(last: ToolCall): ToolCall {
    const result = { ...last };
    const { content, rawOutput } = this.current;
    if (this.#appended > 0 || this.#withheld.content) result.content ??= content;
    if ("rawOutput" in this.#withheld) result.rawOutput ??= rawOutput;
    return result;
  }

  #store(update: Update): Update | undefined {
    if (Object.keys(update).length === 1) return undefined;
    this.#stored = foldToolCall(this.#stored, update);
    return update;
  }

  /** Appended output is cut at the size limit of one event, because the result has to repeat all of it. */
  #withinLimit(text: string): { appendedText?: string } {
    const room = limits.eventBytes - this.#appended;
    this.#appended += text.length;
    if (room < 0 || text === "") return {};
    return { appendedText: text.length > room ? headOf(text, room) + CUT_MARK : text };
  }

  /** Output that grows, but not at its end, is stored each time that it has doubled, and in the result. */
  #isWorthStoring<Field extends OutputField>(field: Field, value: ToolCall[Field]): boolean {
    const size = nestsDeeperThan(value, limits.jsonDepth) ? 0 : JSON.stringify(value).length;
    const { count = 0, lastSize = 0, storedSize = 0 } = this.#snapshots[field] ?? {};
    const canWait = count >= FREE_SNAPSHOTS && size > SMALL_SNAPSHOT && size >= lastSize && size < 2 * storedSize;
    this.#snapshots[field] = { count: count + 1, lastSize: size, storedSize: canWait ? storedSize : size };
    if (canWait) this.#withheld[field] = value;
    else delete this.#withheld[field];
    return !canWait;
  }
}

/** The text that was added at the end, where that is the only difference. */
function growthOf(before: ToolContent[], after: ToolContent[]): string | undefined {
  const [old, grown] = [textAtEnd(before), textAtEnd(after)];
  if (old === undefined || grown === undefined || !grown.startsWith(old)) return undefined;
  if (nestsDeeperThan([before, after], limits.jsonDepth)) return undefined;
  return allButEndText(before) === allButEndText(after) ? grown.slice(old.length) : undefined;
}

function textAtEnd(content: ToolContent[]): string | undefined {
  const block = content.at(-1)?.content;
  return block?.type === "text" ? block.text : undefined;
}

function allButEndText(content: ToolContent[]): string {
  const last = content.at(-1)?.content;
  return JSON.stringify(content, (_key, value) => (value === last ? { ...last, text: "" } : value));
}
