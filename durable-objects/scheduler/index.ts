import { DurableObject } from "cloudflare:workers";
import pLimit from "p-limit";
import { advanceSchedule, dueAutomations, earliestFiring, findAutomation } from "../../src/db/automations.ts";
import { expiredRuns, findRetention } from "../../src/db/retention.ts";
import { nextTimes } from "../../src/domain/schedule.ts";
import { announce } from "../../src/service/changes.ts";
import { type Env, platformOf } from "../../src/service/env.ts";
import { fire } from "../../src/service/firing.ts";
import { logFailure } from "../../src/service/log.ts";
import type { SchedulerObject, Trigger } from "../../src/service/objects.ts";
import type { Firing } from "../../src/wire/automations.ts";
import { accept, type Result, RunholdError, refuse } from "../../src/wire/errors.ts";

/** The free plan allows one invocation 50 queries, and a firing makes about a dozen. The alarm rings again for the rest. */
const FIRINGS_PER_PASS = 3;
const ERASURES_PER_PASS = 20;
const SWEEP_EVERY_MS = 6 * 60 * 60_000;
const RETRY_MS = 30_000;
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

  reschedule(sweep = false): Promise<void> {
    return this.#inTurn(() => {
      if (sweep) this.#kv.put<Sweep>(SWEEP, { at: Date.now(), after: "" });
      return this.#setAlarm();
    });
  }

  fire(automationId: string, trigger: Trigger): Promise<Result<Firing>> {
    return this.#inTurn(async () => {
      const automation = await findAutomation(this.#platform.db, automationId);
      if (!automation) return refuse("not_found", "The automation has been deleted.");
      return fire(this.#platform, automation, trigger).then(accept, (error) =>
        error instanceof RunholdError ? refuse(error.code, error.message) : Promise.reject(error),
      );
    });
  }

  /** It never throws, because Cloudflare drops an alarm for good once it has failed six times. */
  override alarm(): Promise<void> {
    return this.#inTurn(async () => {
      const outcomes = await Promise.allSettled([this.#fireDue(), this.#sweep()]);
      try {
        for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
        await this.#setAlarm();
      } catch (error) {
        logFailure("the scheduler's alarm", error);
        await this.ctx.storage.setAlarm(Date.now() + RETRY_MS);
      }
    });
  }

  async #setAlarm(): Promise<void> {
    const firing = await earliestFiring(this.#platform.db);
    const times = [firing && Date.parse(firing), this.#kv.get<Sweep>(SWEEP)?.at].flatMap((time) => time || []);
    const { storage } = this.ctx;
    await (times.length > 0 ? storage.setAlarm(Math.max(Date.now(), Math.min(...times))) : storage.deleteAlarm());
  }

  /** The times that passed while the service was down make one firing together. */
  async #fireDue(): Promise<void> {
    const { db } = this.#platform;
    const due = await dueAutomations(db, FIRINGS_PER_PASS);
    const outcomes = await Promise.allSettled(
      due.map(async (automation) => {
        const { id, when, user } = automation;
        const key = String(automation.nextAt);
        await fire(this.#platform, automation, { cause: "schedule", key });
        await advanceSchedule(db, id, key, nextTimes(when, new Date(), 1)[0] ?? null);
        await announce(this.#platform, ["automations"], [user]);
      }),
    );
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  }

  async #sweep(): Promise<void> {
    const { db, run } = this.#platform;
    const sweep = this.#kv.get<Sweep>(SWEEP);
    if (!sweep || sweep.at > Date.now()) return;
    const retention = await findRetention(db);
    if (retention.closedDays === null && retention.idleDays === null) return void this.#kv.delete(SWEEP);
    const expired = await expiredRuns(db, retention, sweep.after, ERASURES_PER_PASS);
    // A run that cannot be erased now must not keep the others, and is tried again by the next sweep.
    await Promise.all(
      expired.map(({ id, owner }) =>
        run(id)
          .eraseIfExpired(retention, owner)
          .catch((error) => logFailure("applying retention", error, { runId: id })),
      ),
    );
    const after = expired[ERASURES_PER_PASS - 1]?.id;
    this.#kv.put<Sweep>(SWEEP, after ? { at: Date.now(), after } : { at: Date.now() + SWEEP_EVERY_MS, after: "" });
  }
}
