import * as z from "zod";
import type { PromptBlock } from "../../../wire/content.ts";
import type { AgentProcess, StoredSessions } from "../driver.ts";
import { asComputerError, RpcPeer } from "../rpc.ts";
import { textChunk } from "../updates.ts";
import { AboutItem, type Item } from "./protocol.ts";
import { CLIENT_NAME, initialize } from "./thread.ts";
import { CodexTranslator } from "./translator.ts";

const MOST_PAGES = 50;

const Thread = z.object({
  id: z.string(),
  cwd: z.string(),
  name: z.string().nullish(),
  preview: z.string().nullish(),
  originator: z.string().nullish(),
  updatedAt: z.number(),
});
const StoredTurn = z.object({
  id: z.string(),
  status: z.string(),
  startedAt: z.number().nullish(),
  items: z.array(AboutItem.shape.item),
});
const UserMessage = z.object({ content: z.array(z.object({ type: z.string(), text: z.string().optional() })) });
const Reasoning = z.object({ summary: z.array(z.string()) }).catch({ summary: [] });

export function promptIn(item: Item): PromptBlock[] {
  return UserMessage.parse(item).content.map(({ type, text }) => ({ type: "text", text: text ?? `[${type}]` }));
}

const timeOf = (seconds: number): string => new Date(seconds * 1000).toISOString();

export async function storedSessions(process: AgentProcess): Promise<StoredSessions> {
  const peer = new RpcPeer(process, { requests: {}, notification() {}, noise() {} });
  await initialize(peer).catch(asComputerError);

  async function readAll<T>(method: string, params: object, item: z.ZodType<T>): Promise<T[]> {
    const Page = z.object({ data: z.array(item), nextCursor: z.string().nullish() });
    const items: T[] = [];
    let cursor: string | null | undefined;
    for (let pages = 0; pages === 0 || (cursor && pages < MOST_PAGES); pages++) {
      const page = await peer.request(method, { ...params, cursor, limit: 100 }, Page).catch(asComputerError);
      items.push(...page.data);
      cursor = page.nextCursor;
    }
    return items;
  }

  return {
    async list(cwd) {
      const params = {
        cwd,
        sortKey: "updated_at",
        modelProviders: [],
        sourceKinds: ["cli", "vscode", "exec", "appServer"],
      };
      const threads = await readAll("thread/list", params, Thread);
      return threads
        .filter(({ originator }) => originator !== CLIENT_NAME)
        .map(({ id, name, preview, cwd, updatedAt }) => ({
          id,
          title: name ?? preview ?? null,
          workdir: cwd,
          updatedAt: timeOf(updatedAt),
        }));
    },
    async replay({ id: threadId }, into) {
      const translator = new CodexTranslator(into);
      let anchor: string | undefined;
      const turns = await readAll("thread/turns/list", { threadId, itemsView: "full" }, StoredTurn);
      for (const { id, startedAt, items } of turns.filter(({ status }) => status !== "inProgress").reverse()) {
        for (const item of items) {
          if (item.type === "userMessage") into.beginTurn(promptIn(item), startedAt ? timeOf(startedAt) : undefined);
          for (const text of item.type === "reasoning" ? Reasoning.parse(item).summary : [])
            into.update(textChunk("thought", item.id, text));
          translator.takeAction("item/completed", { item });
          translator.take("item/completed", { item }, true);
        }
        anchor = `${threadId} ${id}`;
        into.setAnchor(anchor);
      }
      return anchor;
    },
  };
}
