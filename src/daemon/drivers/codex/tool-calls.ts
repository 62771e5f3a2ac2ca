/** Codex's items as ACP tool calls. */

import { wrappedScript } from "../../../domain/policy/command.ts";
import { textContent } from "../../../domain/views/tool-calls.ts";
import type { ToolCall, ToolContent } from "../../../wire/content.ts";
import { literalPieces } from "../shell-word.ts";
import { CommandItem, type FileChange, FileChangeItem, type Item, McpItem } from "./protocol.ts";

/** The command that the model wrote, where Codex's wrapper can be taken off with certainty. */
export function unwrapCommand(line: string): string {
  const [program = "", flag = "", ...rest] = line.split(" ");
  const script = literalPieces(rest.join(" "))?.join("");
  return script === undefined ? line : (wrappedScript([program, flag, script]) ?? line);
}

/** `diff` is the file's text where it is added or deleted, and otherwise a unified diff, which gives a diff per hunk. */
export function diffsOf({ path, kind, diff }: FileChange): ToolContent[] {
  if (kind.type === "add") return [{ type: "diff", path, oldText: null, newText: diff }];
  if (kind.type === "delete") return [{ type: "diff", path, oldText: diff, newText: "" }];
  const [, ...hunks] = diff.split(/(?<=^|\n)@@[^\n]*\n/);
  return hunks.map((hunk) => {
    const side = (mark: string): string =>
      hunk
        .split("\n")
        .flatMap((line) => (line.startsWith(" ") || line.startsWith(mark) ? [`${line.slice(1)}\n`] : []))
        .join("");
    return { type: "diff", path: kind.move_path ?? path, oldText: side("-"), newText: side("+") };
  });
}

/** Undefined for an item that is no tool call. */
export function toolCallOf(item: Item): ToolCall | undefined {
  const { id: toolCallId, type, ...details } = item;
  switch (type) {
    case "commandExecution": {
      const { command: line, cwd, aggregatedOutput, exitCode } = CommandItem.parse(item);
      const command = unwrapCommand(line);
      const content = aggregatedOutput ? [textContent(aggregatedOutput)] : undefined;
      const rawOutput = exitCode == null ? undefined : { exitCode };
      return { toolCallId, kind: "execute", title: command, rawInput: { command, cwd }, content, rawOutput };
    }
    case "fileChange": {
      const { changes } = FileChangeItem.parse(item);
      const paths = changes.flatMap(({ path, kind }) => (kind.move_path ? [path, kind.move_path] : [path]));
      const locations = paths.map((path) => ({ path }));
      const content = changes.flatMap(diffsOf);
      return { toolCallId, kind: "edit", title: `Edit ${paths.join(", ")}`, locations, content };
    }
    case "mcpToolCall": {
      const { server, tool, arguments: input, result, error } = McpItem.parse(item);
      const output = result?.content.map((content) => ({ type: "content", content }));
      const content = error ? [textContent(error.message)] : output;
      const rawInput = { server, tool, arguments: input };
      return { toolCallId, kind: "other", title: `${server}: ${tool}`, rawInput, content };
    }
    case "webSearch":
      return { toolCallId, kind: "fetch", title: `Search the web ${details.query ?? ""}`.trim(), rawInput: details };
    case "imageView":
      return { toolCallId, kind: "read", title: `View ${details.path}`, locations: [{ path: String(details.path) }] };
    case "contextCompaction":
      return { toolCallId, kind: "think", title: "Compact the conversation" };
    case "collabAgentToolCall":
    case "dynamicToolCall":
      return { toolCallId, kind: "other", title: String(details.tool), rawInput: details };
    default:
      return undefined;
  }
}
