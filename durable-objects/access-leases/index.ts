import { DurableObject } from "cloudflare:workers";
import pTimeout from "p-timeout";
import { type Env, platformOf } from "../../src/service/env.ts";
import { logFailure } from "../../src/service/log.ts";
import type { AccessLeasesObject, LeaseHolder } from "../../src/service/objects.ts";
import { LEASE_MS, SUSPENDED_MS } from "../shared/access-lease.ts";
import { FIRST_RETRY_MS, type Job, JobRunner, NEVER } from "../shared/jobs.ts";

/** A recall calls each holder, and one invocation may make 1,000 calls. Any other object goes on asking the database. */
const MOST_HOLDERS = 900;
const ANSWER_WITHIN_MS = 3000;
const HOLDER = "holder ";
const SUSPENDED_UNTIL = "suspended until";

interface Lease extends LeaseHolder {
  until: number;
}

/** The service has one. It knows which objects hold an `AccessLease`, and recalls them all before access is taken away. */
export class AccessLeases extends DurableObject<Env> implements AccessLeasesObject {
  readonly #kv = this.ctx.storage.kv;
  readonly #recall: Job = {
    name: "recalling leases",
    dueAt: () => (this.#recalled().length > 0 ? Date.now() + FIRST_RETRY_MS : NEVER),
    run: () => this.#tellHolders(),
  };
  readonly #runner = new JobRunner(this.ctx, () => [this.#recall]);

  grant(holder: LeaseHolder): boolean {
    if (Date.now() < (this.#kv.get<number>(SUSPENDED_UNTIL) ?? 0) || this.#leases().length >= MOST_HOLDERS)
      return false;
    this.#kv.put<Lease>(HOLDER + holder.id, { ...holder, until: Date.now() + LEASE_MS });
    return true;
  }

  async recall(): Promise<void> {
    this.#kv.put(SUSPENDED_UNTIL, Date.now() + SUSPENDED_MS);
    await this.#runner.schedule();
    await this.#runner.run(this.#recall);
  }

  override alarm(): Promise<void> {
    return this.#runner.onAlarm();
  }

  /** An object that does not answer must not be able to stop a revocation. The alarm tells it again until it does. */
  async #tellHolders(): Promise<void> {
    const platform = platformOf(this.env);
    const told = this.#recalled().map(({ kind, id }) =>
      platform[kind](id)
        .dropLease()
        .then(
          () => this.#kv.delete(HOLDER + id),
          (error) => logFailure(this.#recall.name, error),
        ),
    );
    await pTimeout(Promise.all(told), { milliseconds: ANSWER_WITHIN_MS, message: false });
  }

  /** Those that were granted before the last recall. */
  #recalled(): Lease[] {
    const suspendedUntil = this.#kv.get<number>(SUSPENDED_UNTIL) ?? 0;
    return this.#leases().filter(({ until }) => until - LEASE_MS < suspendedUntil);
  }

  /** Forgets those that have run out. */
  #leases(): Lease[] {
    const all = [...this.#kv.list<Lease>({ prefix: HOLDER })].map(([, lease]) => lease);
    for (const { id, until } of all) if (until <= Date.now()) this.#kv.delete(HOLDER + id);
    return all.filter(({ until }) => until > Date.now());
  }
}
