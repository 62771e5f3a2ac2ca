/** The socket in a daemon's home, through which its user's commands reach it. Nobody else can open it. */
import { once } from "node:events";
import { chmod, mkdtemp, rm, symlink } from "node:fs/promises";
import { connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type * as z from "zod";
import { messageOf, RunholdError, unwrap } from "../wire/errors.ts";
import { parseAs, parseFrame } from "../wire/json.ts";
import { LocalAnswer, type LocalReply, LocalRequest, localReplies } from "../wire/local.ts";

export const SOCKET_NAME = "daemon.sock";
/** The limit on macOS, which is the lowest. */
const LONGEST_ADDRESS = 103;

type RequestOf<Type> = Extract<LocalRequest, { type: Type }>;

export type LocalHandlers = {
  [Type in LocalRequest["type"]]: (request: RequestOf<Type>, socket: Socket) => Promise<LocalReply<Type>>;
};

/** The caller holds the home's lock. The returned function stops listening, and ends every connection. */
export async function serveLocalSocket(home: string, handlers: LocalHandlers): Promise<() => Promise<void>> {
  const path = join(home, SOCKET_NAME);
  const sockets = new Set<Socket>();
  const server = createServer(async (socket) => {
    sockets.add(socket);
    socket.on("close", () => sockets.delete(socket));
    const answer = await readFrame(socket, LocalRequest)
      .then((request) => dispatch(handlers, request.type, request, socket))
      .then(
        (reply): LocalAnswer => ({ reply }),
        (error): LocalAnswer => ({ error: messageOf(error) }),
      );
    writeFrame(socket, answer);
  });
  await rm(path, { force: true });
  await withAddress(home, (address) => once(server.listen(address), "listening"));
  await chmod(path, 0o600);
  return () => {
    server.close();
    for (const socket of sockets) socket.destroy();
    return rm(path, { force: true });
  };
}

function dispatch<Type extends LocalRequest["type"]>(
  handlers: LocalHandlers,
  type: Type,
  request: RequestOf<Type>,
  socket: Socket,
): Promise<LocalReply<Type>> {
  return handlers[type](request, socket);
}

/** Undefined if no daemon runs in this home. */
export async function dialDaemon(home: string): Promise<Socket | undefined> {
  return withAddress(home, async (address) => {
    // The daemon ends its side to ask a terminal to leave, and learns that it has left when this side ends.
    const socket = connect({ path: address, allowHalfOpen: true });
    return once(socket, "connect").then(
      () => socket,
      (error: NodeJS.ErrnoException) =>
        error.code === "ENOENT" || error.code === "ECONNREFUSED" ? undefined : Promise.reject(error),
    );
  });
}

/** Leaves the connection open. */
export async function requestOn<Request extends LocalRequest>(
  socket: Socket,
  request: Request,
): Promise<LocalReply<Request["type"]>> {
  writeFrame(socket, request);
  const answer = await readFrame(socket, LocalAnswer);
  if ("error" in answer) throw new RunholdError("computer_failed", answer.error);
  const schema: z.ZodType = localReplies[request.type];
  return unwrap(parseAs(schema, answer.reply)) as LocalReply<Request["type"]>;
}

/** Undefined if no daemon runs in this home. */
export async function askDaemon<Request extends LocalRequest>(
  home: string,
  request: Request,
): Promise<LocalReply<Request["type"]> | undefined> {
  const socket = await dialDaemon(home);
  return socket && requestOn(socket, request).finally(() => socket.destroy());
}

function writeFrame(socket: Socket, frame: LocalRequest | LocalAnswer): void {
  socket.write(`${JSON.stringify(frame)}\n`);
}

/** Reads the one line that the other side sends. The socket goes on flowing, so that its end is noticed. */
async function readFrame<T>(socket: Socket, schema: z.ZodType<T>): Promise<T> {
  const line = await new Promise<string>((resolve, reject) => {
    const stopped = (): void =>
      reject(new RunholdError("computer_offline", "The daemon has stopped. Start it with: runhold connect"));
    createInterface(socket).once("line", resolve).on("error", stopped);
    socket.on("error", stopped).on("end", stopped).on("close", stopped);
  });
  return unwrap(parseFrame(schema, line));
}

/** A socket's address is short, so a deep home is reached through a link that lasts as long as `use`. */
async function withAddress<T>(home: string, use: (address: string) => Promise<T>): Promise<T> {
  const path = join(home, SOCKET_NAME);
  if (Buffer.byteLength(path) <= LONGEST_ADDRESS) return use(path);
  const folder = await mkdtemp("/tmp/runhold-");
  try {
    await symlink(home, join(folder, "home"));
    return await use(join(folder, "home", SOCKET_NAME));
  } finally {
    await rm(folder, { recursive: true });
  }
}
