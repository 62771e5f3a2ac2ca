import type { Report } from "../../wire/events.ts";
import { KiB } from "../../wire/limits.ts";
import { serialize } from "./serialize.ts";

/** Longer text is left alone, so that joining never pushes an event over its limit. */
const LONGEST_JOINED = 256 * KiB;

/** The reports of the spool's next record, with adjacent text joined. */
export class BatchDraft {
  #entries: string[] = [];
  #size = 0;
  /** The last report, while more text may still join it. */
  #open?: { report: Report; text: string };

  /** Roughly, in bytes. */
  get size(): number {
    return this.#size + (this.#open ? this.#open.text.length + 1 : 0);
  }

  add(report: Report): void {
    const text = plainTextOf(report);
    if (text === undefined || text.length > LONGEST_JOINED) {
      this.#seal();
      this.#push(report);
    } else if (this.#open && continues(this.#open.report, report)) {
      this.#open.text += text;
    } else {
      this.#seal();
      this.#open = { report, text };
    }
  }

  toRecord(): string {
    this.#seal();
    return this.#entries.join(",");
  }

  #seal(): void {
    if (this.#open) this.#push(withText(this.#open.report, this.#open.text));
    this.#open = undefined;
  }

  #push(report: Report): void {
    const json = serialize(report);
    this.#entries.push(json);
    this.#size += json.length;
  }
}

/** The text of a report that carries nothing else, and so loses nothing by being joined. */
function plainTextOf({ type, data }: Report): string | undefined {
  if (type === "tool.update") return Object.keys(data).length === 2 ? data.appendedText : undefined;
  if (type !== "message.delta" || data.content.type !== "text") return undefined;
  return Object.keys(data).length === 3 && Object.keys(data.content).length === 2 ? data.content.text : undefined;
}

function continues(first: Report, next: Report): boolean {
  if (first.turnId !== next.turnId) return false;
  if (first.type === "message.delta" && next.type === "message.delta") {
    return first.data.messageId === next.data.messageId && first.data.role === next.data.role;
  }
  return first.type === "tool.update" && next.type === "tool.update" && first.data.toolCallId === next.data.toolCallId;
}

function withText(report: Report, text: string): Report {
  if (report.type === "tool.update") return { ...report, data: { ...report.data, appendedText: text } };
  if (report.type === "message.delta") return { ...report, data: { ...report.data, content: { type: "text", text } } };
  return report;
}
