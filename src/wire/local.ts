/** What a command asks of a daemon on the same computer. Each request has a connection of its own, and is a line of JSON. */
import * as z from "zod";

export const LocalRequest = z.discriminatedUnion("type", [
  z.object({ type: z.literal("status") }),
  /** The program on the disk has been upgraded. */
  z.object({ type: z.literal("restart") }),
  /** The roots or the sandbox have been changed in `computer.json`. */
  z.object({ type: z.literal("reload") }),
  /** Its reply comes once the run's agent is ready. The agent may run for as long as the daemon keeps its end open. */
  z.object({ type: z.literal("terminal"), runId: z.string() }),
]);
export type LocalRequest = z.infer<typeof LocalRequest>;

export const localReplies = {
  /** `targetId` is absent until the daemon has been online. */
  status: z.object({ version: z.string(), targetId: z.string().optional() }),
  restart: z.object({}),
  reload: z.object({ restarts: z.boolean() }),
  terminal: z.object({ program: z.string(), args: z.array(z.string()), cwd: z.string() }),
} satisfies Record<LocalRequest["type"], z.ZodType>;
export type LocalReply<Type extends LocalRequest["type"]> = z.infer<(typeof localReplies)[Type]>;

export const LocalAnswer = z.union([z.object({ error: z.string() }), z.object({ reply: z.unknown() })]);
export type LocalAnswer = z.infer<typeof LocalAnswer>;
