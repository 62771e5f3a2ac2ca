/** The one way in which an object does something later, or again. */
import { logFailure } from "../../src/service/log.ts";

export const NOW = 0;
export const NEVER = Number.POSITIVE_INFINITY;

/** An idle object hibernates later than this, so a first retry seldom has to wake one. */
export const FIRST_RETRY_MS = 5000;
const LONGEST_RETRY_MS = 60_000;
/** Cloudflare may ring an alarm up to a minute late. One that is later than this has been lost. */
const LOST_AFTER_MS = 90_000;
/** The storage key of how many alarms in a row have had a job fail. */
const FAILED_ALARMS = "failed alarms";

export interface Job {
  /** What it does, for the log of a failure. */
  readonly name: string;
  /** When it next has work, going by what is stored. */
  dueAt(): number | Promise<number>;
  /** It may be called when nothing is due, and again after it was cut short. If it throws, it is tried again later. */
  run(): unknown;
}

/** How long to wait after that many failures. It doubles each time. */
export function backOff(failures: number, firstMs: number, longestMs: number): number {
  return Math.min(firstMs * 2 ** failures, longestMs);
}

/**
 * Runs an object's jobs, and owns the one alarm that they share. Setting the alarm is billed as a written row, so it is
 * only ever moved earlier.
 */
export class JobRunner {
  readonly #storage: DurableObjectStorage;
  /** For each job: its latest run, and the run that waits for that one, if any does. */
  readonly #runs = new WeakMap<Job, { latest?: Promise<boolean>; waiting?: Promise<boolean> }>();
  #alarmAt = NEVER;
  #checkedAt = 0;
  #hasFailed = false;

  constructor(
    ctx: DurableObjectState,
    private readonly jobs: () => Job[],
    private readonly idsForLog: () => Record<string, string | undefined> = () => ({}),
  ) {
    this.#storage = ctx.storage;
    void ctx.blockConcurrencyWhile(() => this.#readAlarm());
  }

  /** Runs a job now, and says whether it worked. A job never overlaps itself: the calls made during one run share the next. */
  run(job: Job): Promise<boolean> {
    const runs = this.#runs.get(job) ?? {};
    this.#runs.set(job, runs);
    runs.waiting ??= Promise.resolve(runs.latest).then(async () => {
      runs.waiting = undefined;
      try {
        await job.run();
        return true;
      } catch (error) {
        this.retry(job.name, error);
        return false;
      }
    });
    runs.latest = runs.waiting;
    return runs.waiting;
  }

  /** Logs a failure, and has every job run again after a pause. */
  retry(during: string, error: unknown): void {
    logFailure(during, error, this.idsForLog());
    this.#hasFailed = true;
    this.wakeBy(Date.now() + backOff(this.#failedAlarms, FIRST_RETRY_MS, LONGEST_RETRY_MS));
  }

  /** The alarm is stored together with the writes around it, so it also finishes work that a crash cuts short. */
  wakeBy(time: number): void {
    if (time >= this.#alarmAt && !this.#isLost) return;
    // A time that has passed means now, and the work that a lost alarm was set for is due now too.
    this.#alarmAt = Math.max(Math.min(time, this.#alarmAt), Date.now());
    void this.#storage.setAlarm(this.#alarmAt);
  }

  /** Sets the alarm for the first job that is due. */
  async schedule(jobs = this.jobs()): Promise<void> {
    const times = await Promise.all(jobs.map((job) => job.dueAt()));
    await this.#readAlarm();
    this.wakeBy(Math.min(...times));
  }

  /** Cloudflare drops an alarm that fails six times, as all do once a daily allowance is spent. Any caller mends that. */
  repairAlarm(): void {
    if ((this.#alarmAt < NEVER && !this.#isLost) || Date.now() - this.#checkedAt < FIRST_RETRY_MS) return;
    this.#checkedAt = Date.now();
    this.schedule().catch((error) => this.retry("setting the alarm", error));
  }

  /** The object's `alarm`. A job that fails does not make it throw, so Cloudflare does not count that against the alarm. */
  async onAlarm(): Promise<void> {
    [this.#alarmAt, this.#hasFailed] = [NEVER, false];
    const jobs = this.jobs();
    const worked = await Promise.all(jobs.map((job) => this.run(job)));
    // One that has failed is still due, but must wait for its retry.
    const rest = this.jobs().filter((job) => worked[jobs.indexOf(job)] !== false);
    await this.schedule(rest).catch((error) => this.retry("setting the alarm", error));
    if (this.#hasFailed) this.#storage.kv.put(FAILED_ALARMS, this.#failedAlarms + 1);
    else if (this.#failedAlarms > 0) this.#storage.kv.delete(FAILED_ALARMS);
  }

  /** Deletes all that the object stores, and its alarm. */
  async deleteAll(): Promise<void> {
    await this.#storage.deleteAll();
    [this.#alarmAt, this.#hasFailed] = [NEVER, false];
  }

  get #isLost(): boolean {
    return this.#alarmAt < Date.now() - LOST_AFTER_MS;
  }

  get #failedAlarms(): number {
    return this.#storage.kv.get<number>(FAILED_ALARMS) ?? 0;
  }

  async #readAlarm(): Promise<void> {
    const known = this.#alarmAt;
    const stored = await this.#storage.getAlarm();
    if (this.#alarmAt === known) this.#alarmAt = stored ?? NEVER;
  }
}
