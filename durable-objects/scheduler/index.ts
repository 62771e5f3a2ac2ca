import { DurableObject } from "cloudflare:workers";
import pLimit from "p-limit";
import {
  type AutomationRow,
  advance,
  automationsToAttend,
  earliestAttendance,
  findAutomation,
} from "../../src/db/automations.ts";
import { expiredRuns, findRetention } from "../../src/db/retention.ts";
import { type Env, platformOf } from "../../src/service/env.ts";
import { logFailure } from "../../src/service/log.ts";
import type { SchedulerObject } from "../../src/service/objects.ts";
import { type Job, JobRunner, NEVER } from "../shared/jobs.ts";
import { attend } from "./attend.ts";

/** The free plan allows one invocation 50 queries, and an automation takes up to 20. The alarm rings again for the rest. */
const AUTOMATIONS_PER_PASS = 2;
/** An alarm cannot be set for any time, however far off. */
const LONGEST_SLEEP_MS = 365 * 24 * 60 * 60_000;
const ERASURES_PER_PASS = 20;
const SWEEP_EVERY_MS = 6 * 60 * 60_000;
/** After a failure, or a call that was cut short. */
const ATTEND_AGAIN_MS = 30_000;
const SWEEP = "sweep";

/** When retention is next applied, and the id of the run that it has got to. Absent while retention is off. */
interface Sweep {
  at: number;
  after: string;
}

/** The service has one. The schedules are in the database, and its alarm is set for the earliest. */
export class Scheduler extends DurableObject<Env> implements SchedulerObject {
  readonly #platform = platformOf(this.env);
  readonly #kv = this.ctx.storage.kv;
  /** Two firings at once could each find that the last run is over, and each start one. */
  readonly #inTurn = pLimit(1);
  readonly #jobs: Job[] = [
    {
      name: "attending to automations",
      dueAt: () => earliestAttendance(this.#platform.db).then((due) => (due ? Date.parse(due) : NEVER)),
      run: () => this.#inTurn(() => this.#attendToDue()),
    },
    { name: "applying retention", dueAt: () => this.#kv.get<Sweep>(SWEEP)?.at ?? NEVER, run: () => this.#sweep() },
  ];
  readonly #runner = new JobRunner(this.ctx, () => this.#jobs);

  reschedule(sweep = false): Promise<void> {
    if (sweep) this.#kv.put<Sweep>(SWEEP, { at: Date.now(), after: "" });
    return this.#runner.schedule();
  }

  async attend(automationId: string): Promise<void> {
    this.#runner.wakeBy(Date.now() + ATTEND_AGAIN_MS);
    await this.#inTurn(async () => {
      const automation = await findAutomation(this.#platform.db, automationId);
      if (automation) await this.#attend(automation);
    });
    await this.#runner.schedule();
  }

  override alarm(): Promise<void> {
    return this.#runner.onAlarm();
  }

  async #attendToDue(): Promise<void> {
    const due = await automationsToAttend(this.#platform.db, AUTOMATIONS_PER_PASS);
    const outcomes = await Promise.allSettled(due.map((automation) => this.#attend(automation)));
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  }

  /** One that fails goes to the back of the line, so that it cannot hold up the others. */
  async #attend(automation: AutomationRow): Promise<void> {
    const again = await attend(this.#platform, automation).catch((error) => {
      logFailure(`attending to the automation ${automation.id}`, error);
      return Date.now() + ATTEND_AGAIN_MS;
    });
    const attendAt = Number.isFinite(again) ? new Date(Math.min(again, Date.now() + LONGEST_SLEEP_MS)) : undefined;
    await advance(this.#platform.db, automation, "attendAt", attendAt?.toISOString() ?? null);
  }

  async #sweep(): Promise<void> {
    const { db, run } = this.#platform;
    const sweep = this.#kv.get<Sweep>(SWEEP);
    if (!sweep || sweep.at > Date.now()) return;
    const retention = await findRetention(db);
    const isOff = retention.closedDays === null && retention.idleDays === null;
    const expired = isOff ? [] : await expiredRuns(db, retention, sweep.after, ERASURES_PER_PASS);
    // A run that cannot be erased now must not keep the others, and is tried again by the next sweep.
    await Promise.all(
      expired.map(({ id, owner }) =>
        run(id)
          .eraseIfExpired(retention, owner)
          .catch((error) => logFailure("applying retention", error, { runId: id })),
      ),
    );
    // The settings may have changed meanwhile, and a new sweep have been asked for.
    if (this.#kv.get<Sweep>(SWEEP)?.at !== sweep.at) return;
    if (isOff) return void this.#kv.delete(SWEEP);
    const after = expired[ERASURES_PER_PASS - 1]?.id;
    this.#kv.put<Sweep>(SWEEP, after ? { at: Date.now(), after } : { at: Date.now() + SWEEP_EVERY_MS, after: "" });
  }
}
