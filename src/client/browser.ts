/** `runhold/browser`: the typed client, for any runtime that has `fetch` and `WebSocket`. */
export type { Me, Scope, Token } from "../wire/access.ts";
export type { Agent, Binding, Revision } from "../wire/agents.ts";
export type { Page } from "../wire/common.ts";
export type { Computer, Computer as Target, Folder } from "../wire/computers.ts";
export type { ContentBlock, PromptBlock, ToolCall } from "../wire/content.ts";
export { type ErrorCode, RunholdError } from "../wire/errors.ts";
export type { EventOf, RunEvent } from "../wire/events.ts";
export type { Turn, TurnItem, TurnPage } from "../wire/history.ts";
export type { Answer, Interaction } from "../wire/interactions.ts";
export type { Message, Run, RunDiff, RunStatus } from "../wire/runs.ts";
export { type CallOptions, type Client, createClient, listAll } from "./api.ts";
export { type FollowOptions, followEvents } from "./events.ts";
export type { Connection } from "./socket.ts";
