import { now } from "../../db/database.ts";
import { deletePushSubscription, savePushSubscription } from "../../db/push.ts";
import { deleteWebhook, insertWebhook, listWebhooks } from "../../db/webhooks.ts";
import { newId } from "../../service/ids.ts";
import { pushPublicKey } from "../../service/push.ts";
import { newWebhookSecret } from "../../service/webhooks.ts";
import { RunholdError } from "../../wire/errors.ts";
import { originOf } from "../credentials.ts";
import { handlersFor } from "../operation.ts";

export const notificationHandlers = handlersFor({
  async createWebhook({ platform, body }) {
    const webhook = { id: newId("whk"), ...body, secret: newWebhookSecret(), lastFailure: null, createdAt: now() };
    await insertWebhook(platform.db, webhook);
    return webhook;
  },

  listWebhooks({ platform, query }) {
    return listWebhooks(platform.db, query);
  },

  async deleteWebhook({ platform, params }) {
    if (await deleteWebhook(platform.db, params.id)) return;
    throw new RunholdError("not_found", `There is no webhook "${params.id}". List them at /v1/webhooks.`);
  },

  async getPushKey({ platform }) {
    return { publicKey: await pushPublicKey(platform) };
  },

  async createPushSubscription({ c, platform, caller: { user, tokenId }, body }) {
    const row = { id: newId("sub"), user, tokenId, ...body, origin: originOf(c.req) };
    const saved = await savePushSubscription(platform.db, row);
    if (saved) return saved;
    throw new RunholdError("already_exists", "That endpoint is another user's. Unsubscribe, and subscribe anew.");
  },

  async deletePushSubscription({ platform, caller, params }) {
    if (await deletePushSubscription(platform.db, { id: params.id, user: caller.user })) return;
    throw new RunholdError("not_found", `You have no push subscription "${params.id}". It may have ended by itself.`);
  },
});
