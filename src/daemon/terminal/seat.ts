import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdir, rm } from "node:fs/promises";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { json } from "node:stream/consumers";
import { ComputerError } from "../../wire/errors.ts";
import type { ProgramCommand, TerminalSeat } from "../drivers/driver.ts";
import { within } from "../shared/clock.ts";
import { systemClock } from "../shared/system-clock.ts";
import type { Seats } from "./seats.ts";

const TAKEN_WITHIN_MS = 20_000;
const LEFT_WITHIN_MS = 10_000;

type Route = (request: IncomingMessage, response: ServerResponse) => void;

export interface SeatOptions extends Pick<TerminalSeat, "cliPath" | "hasHistory"> {
  seats: Seats;
  runId: string;
  workdir: string;
  onLeft(): void;
}

/** The daemon's end of `runhold terminal`. */
export class Seat implements TerminalSeat {
  readonly cliPath: string;
  readonly hasHistory: boolean;
  readonly folder: string;
  readonly #routes = new Map<string | undefined, Route>();
  readonly #server = createServer({ requestTimeout: 0 }, (request, response) => {
    const route = this.#routes.get(request.url);
    if (route) route(request, response);
    else response.writeHead(404).end();
  });
  readonly #cleanUps: (() => Promise<void>)[] = [];
  #holder?: { socket: Socket; left: Promise<unknown> };

  private constructor(private readonly options: SeatOptions) {
    ({ cliPath: this.cliPath, hasHistory: this.hasHistory } = options);
    this.folder = options.seats.folderOf(options.runId);
  }

  static async open(options: SeatOptions): Promise<Seat> {
    const seat = new Seat(options);
    await rm(seat.folder, { recursive: true, force: true });
    await mkdir(seat.folder, { recursive: true, mode: 0o700 });
    await once(seat.#server.listen(0, "127.0.0.1"), "listening");
    return seat;
  }

  listen(handle: (body: unknown, signal: AbortSignal) => Promise<unknown>): string {
    return this.#route((request, response) => {
      const gone = new AbortController();
      response.on("close", () => gone.abort());
      json(request)
        .then((body) => handle(body, gone.signal))
        .then(
          (answer) => response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(answer ?? {})),
          () => response.writeHead(500).end(),
        );
    });
  }

  async run({ program, args }: ProgramCommand): Promise<void> {
    const { seats, runId, workdir: cwd, onLeft } = this.options;
    const socket = await seats.offer(runId, { program, args, cwd }, AbortSignal.timeout(TAKEN_WITHIN_MS)).catch(() => {
      throw new ComputerError(
        "terminal_absent",
        "No terminal came for the run. Run runhold terminal on its own computer.",
      );
    });
    this.#holder = { socket, left: new Promise((left) => socket.on("close", left)).then(onLeft) };
  }

  async leave(): Promise<void> {
    if (!this.#holder) return;
    this.#holder.socket.end();
    await within(systemClock, LEFT_WITHIN_MS, this.#holder.left);
  }

  onClose(cleanUp: () => Promise<void>): void {
    this.#cleanUps.push(cleanUp);
  }

  async close(): Promise<void> {
    await this.leave();
    for (const cleanUp of this.#cleanUps.splice(0)) await cleanUp();
    this.#server.close().closeAllConnections();
    await rm(this.folder, { recursive: true, force: true });
  }

  #route(route: Route): string {
    const path = `/${randomUUID()}`;
    this.#routes.set(path, route);
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}${path}`;
  }
}
