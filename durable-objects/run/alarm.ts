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

  noLaterThan(time: number): void {
    if (time >= this.#at) return;
    this.#at = time;
    void this.#storage.setAlarm(time);
  }

  rang(): void {
    this.#at = Number.POSITIVE_INFINITY;
  }
}
