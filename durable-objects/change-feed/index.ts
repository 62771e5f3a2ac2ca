import { unexpiredTokenIds } from "../../src/db/tokens.ts";
import { ADMIN } from "../../src/service/auth.ts";
import { platformOf } from "../../src/service/env.ts";
import type { ChangeFeedObject } from "../../src/service/objects.ts";
import { type ChangeSocketParams, socketParamsOf } from "../../src/service/socket-params.ts";
import type { ChangeFrame, Topic } from "../../src/wire/changes.ts";
import { type SocketListener, SocketObject } from "../shared/socket-object.ts";
import { closeForGood, type SocketState, sendText, TaggedSockets } from "../shared/sockets.ts";

const TOKEN_ENDED = { code: "unauthenticated", message: "The token has expired or been revoked." } as const;

/** The service has one. It stores nothing, and tells each listener only the names of the listings that changed. */
export class ChangeFeed extends SocketObject implements ChangeFeedObject {
  readonly #sockets = new TaggedSockets<ChangeSocketParams & SocketState>(this.ctx, "listener");
  protected readonly listener: SocketListener = { onMessage() {}, onEnd() {} };

  async announce(changed: Topic[], users?: string[]): Promise<void> {
    if (changed.includes("tokens") || changed.includes("users")) await this.#closeRevoked();
    for (const socket of this.#sockets.open()) {
      const { user, isAdmin, expiresAt } = this.#sockets.stateOf(socket);
      if (expiresAt && Date.parse(expiresAt) <= Date.now()) closeForGood(socket, TOKEN_ENDED);
      if (isAdmin || (users?.includes(user) ?? true))
        sendText(socket, JSON.stringify({ changed } satisfies ChangeFrame));
    }
  }

  async #closeRevoked(): Promise<void> {
    const tokenIds = new Map(this.#sockets.open().map((socket) => [socket, this.#sockets.stateOf(socket).tokenId]));
    if (tokenIds.size === 0) return;
    const good = [ADMIN.tokenId, ...(await unexpiredTokenIds(platformOf(this.env).db, [...tokenIds.values()]))];
    for (const [socket, tokenId] of tokenIds) if (!good.includes(tokenId)) closeForGood(socket, TOKEN_ENDED);
  }

  override fetch(request: Request): Response {
    return this.#sockets.accept(socketParamsOf<ChangeSocketParams>(request)).response;
  }
}
