import { RECHECK_AFTER_MS } from "../../src/domain/access.ts";
import { closeOnFailure, isOpen } from "./sockets.ts";

/**
 * A recheck starts after `RECHECK_AFTER_MS`, and the socket stays in use meanwhile, so that a stream does not pause for
 * it. Once the last good check is this old, the socket waits for the result.
 */
const TRUSTED_FOR_MS = 8000;

/** Checks a socket's access again before it is used, if the last check is old. It needs no timer. */
export class SocketGuard {
  readonly #check: (socket: WebSocket) => Promise<unknown>;
  readonly #runId: () => string | undefined;
  readonly #checkedAt = new WeakMap<WebSocket, number>();
  readonly #checking = new WeakMap<WebSocket, Promise<void>>();

  /** `check` throws a `RunholdError` to refuse. */
  constructor(check: (socket: WebSocket) => Promise<unknown>, runId: () => string | undefined) {
    this.#check = check;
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
    const age = Date.now() - (this.#checkedAt.get(socket) ?? 0);
    const checking = age < RECHECK_AFTER_MS ? undefined : (this.#checking.get(socket) ?? this.#recheck(socket));
    if (age < TRUSTED_FOR_MS) act();
    else void checking?.then(act);
  }

  #recheck(socket: WebSocket): Promise<void> {
    const began = Date.now();
    const checking = this.#check(socket)
      .then(
        () => this.#checkedAt.set(socket, began),
        (error) => closeOnFailure(socket, error, { runId: this.#runId() }),
      )
      .then(() => void this.#checking.delete(socket));
    this.#checking.set(socket, checking);
    return checking;
  }
}
