/**
 * A log is divided into sections, each of which can be folded without those before it. That is what keeps a page of
 * history, and the memory behind an export, the same size however long the run is.
 */
import type { ToolCall } from "../../wire/content.ts";

/** Where a section begins, and what was under way there. */
export interface Section {
  /** Of its first event. */
  seq: number;
  running: { id: string; steered?: true }[];
  openCalls: ToolCall[];
}

/** The section that the log is in now. */
export interface OpenSection {
  start: Section;
  size: number;
  /** The latest message, until something else begins. */
  messageId?: string;
}

export const FIRST_SECTION: Section = { seq: 1, running: [], openCalls: [] };
