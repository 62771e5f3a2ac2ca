/** Cloudflare may ring an alarm up to a minute late. One that is later than this has been lost. */
const LOST_AFTER_MS = 90_000;

/**
 * An object has one alarm, which all of its deadlines share. Setting it is billed as a written row, so it is only ever
 * moved earlier. When it rings, each part sets it again for its own next deadline.
 */
export class Alarm {
  readonly #storage: DurableObjectStorage;
  #at = Number.POSITIVE_INFINITY;

  constructor(ctx: DurableObjectState) {
    this.#storage = ctx.storage;
    void ctx.blockConcurrencyWhile(async () => {
      this.#at = (await ctx.storage.getAlarm()) ?? this.#at;
    });
  }

  get isSet(): boolean {
    return Number.isFinite(this.#at) && !this.#isLost;
  }

  get #isLost(): boolean {
    return this.#at < Date.now() - LOST_AFTER_MS;
  }

  noLaterThan(time: number): void {
    if (time >= this.#at && !this.#isLost) return;
    // A time that has passed means now, and the work that a lost alarm was set for is due now too.
    this.#at = Math.max(Math.min(time, this.#at), Date.now());
    void this.#storage.setAlarm(this.#at);
  }

  rang(): void {
    this.#at = Number.POSITIVE_INFINITY;
  }
}
