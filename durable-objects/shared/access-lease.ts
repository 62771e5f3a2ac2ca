import type { Platform } from "../../src/service/env.ts";
import { logFailure } from "../../src/service/log.ts";
import type { LeaseHolder } from "../../src/service/objects.ts";

export const LEASE_MS = 5 * 60_000;
/** No lease is granted for this long after a recall. The revocation reaches the database well within it. */
export const SUSPENDED_MS = 60_000;
/** A grant that took longer than this could have come after a whole suspension, and is not used. */
const GRANT_WITHIN_MS = 10_000;

/** A check of access that was passed. */
export interface PassedCheck {
  checkedAt: number;
  /** When the token expires. */
  expiresAt: string | null;
}

/**
 * A promise that this object will be told before anybody's access is taken away. While it holds, a check that was passed
 * need not be made again. It is kept in memory alone, so an object that wakes has none.
 */
export class AccessLease {
  readonly #platform: Platform;
  readonly #holder: () => LeaseHolder;
  #held: { since: number } | undefined;
  #request: { at: number } | undefined;

  constructor(platform: Platform, holder: () => LeaseHolder) {
    this.#platform = platform;
    this.#holder = holder;
  }

  covers({ checkedAt, expiresAt }: PassedCheck): boolean {
    const now = Date.now();
    const isHeld = this.#held !== undefined && this.#held.since <= checkedAt && now < this.#held.since + LEASE_MS;
    return isHeld && (expiresAt === null || now < Date.parse(expiresAt));
  }

  /** Call it just before a check. Nothing waits for it. */
  renew(): void {
    const at = Date.now();
    if (this.covers({ checkedAt: at, expiresAt: null }) || (this.#request && at < this.#request.at + SUSPENDED_MS))
      return;
    const request = { at };
    this.#request = request;
    this.#platform
      .accessLeases()
      .grant(this.#holder())
      .then(
        (isGranted) => {
          // The recall of a lease may overtake its grant.
          if (isGranted && this.#request === request && Date.now() - at < GRANT_WITHIN_MS) this.#held = { since: at };
        },
        (error) => logFailure("asking for a lease", error),
      );
  }

  drop(): void {
    this.#held = undefined;
    this.#request = { at: Date.now() };
  }
}
