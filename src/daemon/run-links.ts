import { type Connection, type KeptSocket, keepSocket } from "../client/socket.ts";
import type { RunholdError } from "../wire/errors.ts";
import { runLinkPath } from "../wire/link.ts";
import { within } from "./clock.ts";
import { describeFailure } from "./failures.ts";
import type { Spool } from "./link/spool.ts";
import { RunLoop } from "./run/run-loop.ts";
import type { DaemonServices } from "./run/services.ts";
import { DiffPusher } from "./workspace/diff-pusher.ts";
import type { Workspaces } from "./workspace/workspaces.ts";

/** A run's id becomes the name of a folder and of a branch. */
const RUN_ID = /^\w[\w-]{0,99}$/;
/** How long a daemon that is stopping waits for the service. What is left stays spooled for the next one. */
const FINAL_SEND_MS = 2000;

interface RunLink {
  loop: RunLoop;
  socket: KeptSocket;
  diffs: DiffPusher;
  /** False once the service has released the run. The socket is then closed as soon as the spool is empty. */
  wanted: boolean;
  onSettled?(): void;
}

/** This computer's links: one socket for each run that has an agent here, or something left to send. */
export class RunLinks {
  readonly #connection: Connection;
  readonly #services: DaemonServices;
  readonly #workspaces: Workspaces;
  readonly #runs = new Map<string, RunLink>();
  /** Runs whose agent is being stopped, or whose worktree is being tidied. */
  readonly #leaving = new Map<string, Promise<void>>();
  #stopping = false;

  constructor(connection: Connection, services: DaemonServices, workspaces: Workspaces) {
    this.#connection = connection;
    this.#services = services;
    this.#workspaces = workspaces;
  }

  /** Holds the runs that the service wants, and others only while they have an agent or something to send. */
  reconcile(wanted: string[], leftovers: Map<string, Spool>): void {
    for (const [runId, spool] of leftovers) this.#open(runId, spool);
    for (const runId of this.#runs.keys()) if (!wanted.includes(runId)) this.release(runId);
    for (const runId of wanted) this.attach(runId);
  }

  attach(runId: string): void {
    if (!this.#stopping && RUN_ID.test(runId)) (this.#runs.get(runId) ?? this.#open(runId)).wanted = true;
  }

  release(runId: string): void {
    const run = this.#runs.get(runId);
    // `release` and `start` come on different sockets, so an old release can arrive after the next attempt has started.
    if (!run || run.loop.hasAgent) return;
    run.wanted = false;
    void this.#closeIfDone(runId, run);
  }

  /** Ends a closed run, and removes its worktree if that loses nothing. */
  tidy(runId: string): void {
    if (!RUN_ID.test(runId)) return;
    const { log } = this.#services;
    this.#discard(runId);
    this.#leave(runId, async () => {
      const kept = await this.#workspaces.tidy(runId);
      if (kept) log(`Kept ${kept}, which holds work that is not committed or not merged.`);
    });
  }

  /** With `forGood`, the service has refused this computer, so the spools are deleted rather than kept for next time. */
  async stop(forGood: boolean): Promise<void> {
    this.#stopping = true;
    if (forGood) for (const runId of this.#runs.keys()) this.#discard(runId);
    await Promise.all([...this.#runs.values()].map((run) => this.#windDown(run)));
    await Promise.all(this.#leaving.values());
  }

  #open(runId: string, leftover?: Spool): RunLink {
    const loop = new RunLoop(this.#services, {
      runId,
      leftover,
      send: (frame) => socket.send(frame),
      onWorked: (workspace) => diffs.request(workspace),
      onSettled: () => {
        run.onSettled?.();
        void this.#closeIfDone(runId, run);
      },
    });
    const diffs = new DiffPusher(
      async (workspace) => {
        if (this.#runs.get(runId) !== run) return undefined;
        return this.#workspaces.diff(workspace).catch((error) => void this.#logFailure(runId, error));
      },
      (diff) => loop.offerDiff(diff),
    );
    const socket = keepSocket(this.#connection, runLinkPath(runId), {
      onOpen: () => loop.opened(),
      onDrop: () => loop.dropped(),
      onFrame: (text) => loop.receive(text),
      onRefused: (error) => this.#refused(runId, run, error),
    });
    const run: RunLink = { loop, socket, diffs, wanted: false };
    this.#runs.set(runId, run);
    return run;
  }

  #refused(runId: string, run: RunLink, error: RunholdError): void {
    run.onSettled?.();
    if (error.code !== "run_closed" && error.code !== "not_found") this.#logFailure(runId, error);
    // After an upgrade the service will take the spool, so it stays. The control socket is refused too, and says so.
    if (error.code !== "upgrade_required") this.#discard(runId);
  }

  async #closeIfDone(runId: string, run: RunLink): Promise<void> {
    await run.diffs.finished();
    if (!run.wanted && run.loop.isSettled && this.#runs.get(runId) === run) this.#discard(runId);
  }

  #discard(runId: string): void {
    const run = this.#runs.get(runId);
    if (!run) return;
    this.#runs.delete(runId);
    run.socket.close();
    const gone = run.loop.discard();
    this.#leave(runId, () => gone.then(() => run.diffs.finished()));
  }

  #leave(runId: string, step: () => Promise<void>): void {
    const leaving = (this.#leaving.get(runId) ?? Promise.resolve())
      .then(step)
      .catch((error) => this.#logFailure(runId, error))
      .finally(() => this.#leaving.get(runId) === leaving && this.#leaving.delete(runId));
    this.#leaving.set(runId, leaving);
  }

  async #windDown(run: RunLink): Promise<void> {
    await run.loop.stopAgent();
    const settled = new Promise<void>((resolve) => {
      run.onSettled = resolve;
      if (run.loop.isSettled || !run.loop.isConnected) resolve();
    });
    await within(this.#services.clock, FINAL_SEND_MS, Promise.all([settled, run.diffs.finished()]));
    run.socket.close();
    run.loop.close();
  }

  #logFailure(runId: string, error: unknown): void {
    this.#services.log(`Run ${runId}: ${describeFailure(error)}`);
  }
}
