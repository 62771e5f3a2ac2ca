import { RECHECK_AFTER_MS } from "../../src/domain/access.ts";
import type { AccessLease, PassedCheck } from "./access-lease.ts";
import { closeOnFailure, isOpen } from "./sockets.ts";

/**
 * A recheck starts after `RECHECK_AFTER_MS`, and the socket stays in use meanwhile, so that a stream does not pause for
 * it. Once the last good check is this old, the socket waits for the result.
 */
const TRUSTED_FOR_MS = 8000;

/** It throws a `RunholdError` to refuse. */
type AccessCheck = (socket: WebSocket) => Promise<Pick<PassedCheck, "expiresAt">>;

/** Checks a socket's access again before it is used, if the last check is old and no lease covers it. It needs no timer. */
export class SocketGuard {
  readonly #check: AccessCheck;
  readonly #lease: AccessLease;
  readonly #runId: () => string | undefined;
  readonly #checkedAt = new WeakMap<WebSocket, number>();
  /** Only the checks made here, since the Worker's does not say when the token expires. */
  readonly #passed = new WeakMap<WebSocket, PassedCheck>();
  readonly #checking = new WeakMap<WebSocket, Promise<void>>();

  constructor(check: AccessCheck, lease: AccessLease, runId: () => string | undefined) {
    this.#check = check;
    this.#lease = lease;
    this.#runId = runId;
  }

  /** For a socket that the Worker has just checked. */
  admit(socket: WebSocket): void {
    this.#checkedAt.set(socket, Date.now());
  }

  /** Acts at once if the last check is recent. A socket's actions keep their order either way. */
  use(socket: WebSocket, action: () => void): void {
    const act = (): void => {
      try {
        if (isOpen(socket)) action();
      } catch (error) {
        closeOnFailure(socket, error, { runId: this.#runId() });
      }
    };
    const passed = this.#passed.get(socket);
    if (passed && this.#lease.covers(passed)) return act();
    const age = Date.now() - (this.#checkedAt.get(socket) ?? 0);
    const checking = age < RECHECK_AFTER_MS ? undefined : (this.#checking.get(socket) ?? this.#recheck(socket));
    if (age < TRUSTED_FOR_MS) act();
    else void checking?.then(act);
  }

  #recheck(socket: WebSocket): Promise<void> {
    this.#lease.renew();
    const began = Date.now();
    const checking = this.#check(socket)
      .then(
        ({ expiresAt }) => {
          this.#checkedAt.set(socket, began);
          this.#passed.set(socket, { checkedAt: began, expiresAt });
        },
        (error) => closeOnFailure(socket, error, { runId: this.#runId() }),
      )
      .then(() => void this.#checking.delete(socket));
    this.#checking.set(socket, checking);
    return checking;
  }
}
