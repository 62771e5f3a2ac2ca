import { type Connection, type KeptSocket, keepSocket } from "../client/socket.ts";
import type { RunholdError } from "../wire/errors.ts";
import { runLinkPath } from "../wire/link.ts";
import { Pusher } from "./link/pusher.ts";
import { type AttemptEnding, daemonStopped } from "./run/endings.ts";
import { RunLoop } from "./run/run-loop.ts";
import type { DaemonServices } from "./run/services.ts";
import { within } from "./shared/clock.ts";
import { describeFailure } from "./shared/failures.ts";
import { RUN_ID } from "./workspaces/registry.ts";
import type { Workspaces } from "./workspaces/workspaces.ts";

/** How long a daemon that is stopping waits for the service. What is left stays spooled for the next one. */
const FINAL_SEND_MS = 2000;

const NUDGE_EVERY_MS = 60 * 60_000;

interface RunLink {
  loop: RunLoop;
  socket: KeptSocket;
  /** Resolves once the run's latest diff and parcel have been handed to the loop. */
  pushed(): Promise<unknown>;
  /** False once the service has released the run. The socket is then closed as soon as the spool is empty. */
  wanted: boolean;
  isClosed?: boolean;
  /** Told once the link has ended, or with false if the service wants the run after all. */
  onGone: ((isGone: boolean) => void)[];
  onSettled?(): void;
}

/** This computer's links: one socket for each run that has an agent here, or something left to send. */
export class RunLinks {
  readonly #connection: Connection;
  readonly #services: DaemonServices;
  readonly #workspaces: Workspaces;
  readonly #runs = new Map<string, RunLink>();
  /** Runs whose agent is being stopped. */
  readonly #leaving = new Map<string, Promise<void>>();
  readonly #nudges = setInterval(() => {
    for (const { loop } of this.#runs.values()) loop.nudge();
  }, NUDGE_EVERY_MS).unref();
  #stopping = false;

  /** `onRefused` is told when the service refuses this computer, and not just one run. */
  constructor(
    connection: Connection,
    services: DaemonServices,
    workspaces: Workspaces,
    private readonly onRefused: (error: RunholdError) => void,
  ) {
    this.#connection = connection;
    this.#services = services;
    this.#workspaces = workspaces;
  }

  get isAnyAdvancing(): boolean {
    return [...this.#runs.values()].some(({ loop }) => loop.isAdvancing);
  }

  /** Holds the runs that the service wants, and others only while they have an agent or something to send. */
  reconcile(wanted: string[], spooled: Iterable<string>): void {
    for (const runId of spooled) if (this.#mayOpen(runId) && !this.#leaving.has(runId)) this.#open(runId);
    for (const runId of this.#runs.keys()) if (!wanted.includes(runId)) this.release(runId);
    for (const runId of wanted) this.attach(runId);
  }

  attach(runId: string): void {
    // The link before may still be putting its spool away.
    const leaving = this.#leaving.get(runId);
    if (leaving) return void leaving.then(() => this.attach(runId));
    const run = this.#mayOpen(runId) ? this.#open(runId) : this.#runs.get(runId);
    // A service that has been restored may want a run again that it had closed.
    if (run) Object.assign(run, { wanted: true, isClosed: false });
    for (const tell of run?.onGone.splice(0) ?? []) tell(false);
  }

  #mayOpen(runId: string): boolean {
    return !this.#stopping && RUN_ID.test(runId) && !this.#runs.has(runId);
  }

  release(runId: string): void {
    const run = this.#runs.get(runId);
    // `release` and `start` come on different sockets, so an old release can arrive after the next attempt has started.
    if (!run || run.loop.hasAgent) return;
    run.wanted = false;
    void this.#closeIfDone(runId, run);
  }

  /** Releases a closed run, and resolves once its agent has stopped and its output is stored. False if it is wanted again. */
  async whenGone(runId: string): Promise<boolean> {
    const run = this.#runs.get(runId);
    this.release(runId);
    const isGone = !run || (await new Promise<boolean>((resolve) => run.onGone.push(resolve)));
    await this.#leaving.get(runId);
    return isGone;
  }

  /** What the service has not stored by then stays spooled for the next daemon. */
  async stop(ending: AttemptEnding): Promise<void> {
    this.#stopping = true;
    clearInterval(this.#nudges);
    await Promise.all([...this.#runs.values()].map((run) => this.#windDown(run, ending)));
    await Promise.all(this.#leaving.values());
  }

  #open(runId: string): RunLink {
    const loop = new RunLoop(this.#services, {
      runId,
      onClosed: () => {
        run.isClosed = true;
        void this.#closeIfDone(runId, run);
      },
      send: (frame) => socket.send(frame),
      onWorked: () => {
        for (const pusher of pushers) pusher.request();
      },
      onSettled: () => {
        run.onSettled?.();
        void this.#closeIfDone(runId, run);
      },
    });
    const isHeld = (): boolean => this.#runs.get(runId) === run;
    const pushers = [
      new Pusher(
        async () => (isHeld() ? this.#workspaces.latestParcel(runId) : undefined),
        (parcel) => loop.offer({ type: "parcel", parcel }),
      ),
      new Pusher(
        async () => (isHeld() ? this.#workspaces.latestDiff(runId) : undefined),
        (diff) => loop.offer({ type: "diff", diff }),
      ),
    ];
    const pushed = (): Promise<unknown> => Promise.all(pushers.map((pusher) => pusher.finished()));
    /** A fault in one run's handling ends that run's attempt, and nothing else. */
    const contained = (step: () => void): void => {
      try {
        step();
      } catch (error) {
        this.#logFailure(runId, error);
        loop.fail("of a fault in Runhold, which its log there describes");
      }
    };
    const socket = keepSocket(this.#connection, runLinkPath(runId), {
      onOpen: () => contained(() => loop.opened()),
      onDrop: () => contained(() => loop.dropped()),
      onFrame: (text) => contained(() => loop.receive(text)),
      onRefused: (error) => this.#refused(runId, run, error),
    });
    const run: RunLink = { loop, socket, pushed, wanted: false, onGone: [] };
    this.#runs.set(runId, run);
    return run;
  }

  #refused(runId: string, run: RunLink, error: RunholdError): void {
    run.loop.dropped();
    run.onSettled?.();
    // The service says so only of a run that has been erased, or whose output it has all stored.
    if (error.code === "run_closed") return this.#discard(runId);
    if (error.code !== "not_found") return this.onRefused(error);
    this.#runs.delete(runId);
    this.#leave(runId, async () => {
      await this.#windDown(run, daemonStopped(this.#services.name));
      for (const tell of run.onGone) tell(true);
      if (run.loop.isSettled) return;
      const cause = `The service does not know run ${runId}, perhaps because it was restored from an earlier copy.`;
      const kept = "The run's unsent output is kept in Runhold's spool folder, and is offered again at each reconnect.";
      this.#services.warn(`spool ${runId}`, `${cause} ${kept} Delete it there if it is not wanted.`);
    });
  }

  async #closeIfDone(runId: string, run: RunLink): Promise<void> {
    await run.pushed();
    if ((!run.wanted || run.isClosed) && run.loop.isSettled && this.#runs.get(runId) === run) this.#discard(runId);
  }

  #discard(runId: string): void {
    const run = this.#runs.get(runId);
    if (!run) return;
    this.#runs.delete(runId);
    run.socket.close();
    const gone = run.loop.discard();
    this.#leave(runId, async () => void (await gone.then(run.pushed)));
    for (const tell of run.onGone) tell(true);
  }

  #leave(runId: string, step: () => Promise<void>): void {
    const leaving = (this.#leaving.get(runId) ?? Promise.resolve())
      .then(step)
      .catch((error) => this.#logFailure(runId, error))
      .finally(() => this.#leaving.get(runId) === leaving && this.#leaving.delete(runId));
    this.#leaving.set(runId, leaving);
  }

  async #windDown(run: RunLink, ending: AttemptEnding): Promise<void> {
    await run.loop.stopAgent(ending);
    const settled = new Promise<void>((resolve) => {
      run.onSettled = resolve;
      if (run.loop.isSettled || !run.loop.isConnected) resolve();
    });
    await within(this.#services.clock, FINAL_SEND_MS, Promise.all([settled, run.pushed()]));
    run.socket.close();
    run.loop.close();
  }

  #logFailure(runId: string, error: unknown): void {
    this.#services.log(`Run ${runId}: ${describeFailure(error)}`);
  }
}
