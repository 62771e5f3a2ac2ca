/** What an admin connects the service to: MCP servers, their tools, and webhooks. And a browser's push service. */
import * as z from "zod";
import { LatestRevision } from "./agents.ts";
import { HttpUrl, Label, Timestamp } from "./common.ts";

const ToolName = z.string().trim().min(1).max(128);
const InputSchema = z.record(z.string(), z.unknown());

export const CatalogTool = z.strictObject({
  name: ToolName,
  description: z.string().max(10_000).optional(),
  inputSchema: InputSchema.optional(),
});
export type CatalogTool = z.infer<typeof CatalogTool>;

export const NewTool = CatalogTool.required();
export type NewTool = z.infer<typeof NewTool>;

export const Tool = z.object({ id: z.string(), ...NewTool.shape, createdAt: Timestamp }).meta({ id: "Tool" });
export type Tool = z.infer<typeof Tool>;

const HeaderName = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, "is not a header name");
const HeaderValue = z
  .string()
  .trim()
  .regex(/^[\t\x20-\x7e]*$/, "must be one line of ASCII");

export const NewMcpServer = z.strictObject({
  url: HttpUrl,
  headers: z.record(HeaderName, HeaderValue).default({}),
  toolCatalog: z
    .array(
      z.union([CatalogTool, z.strictObject({ toolRef: ToolName.describe("A tool's name or id.") })], {
        error: 'must be {"name", "description"?, "inputSchema"?} or {"toolRef"}',
      }),
    )
    .max(500),
  ifLatest: LatestRevision.optional(),
});
export type NewMcpServer = z.infer<typeof NewMcpServer>;

export const McpServer = z
  .object({
    name: z.string(),
    revision: z.int(),
    url: z.string(),
    /** With each `toolRef` replaced by the tool as it was then. */
    toolCatalog: z.array(CatalogTool),
    createdAt: Timestamp,
  })
  .meta({ id: "McpServer" });
export type McpServer = z.infer<typeof McpServer>;

export const WebhookEvent = z.enum(["interaction.requested", "turn.ended", "background.ended"]);
export type WebhookEvent = z.infer<typeof WebhookEvent>;

export const NewWebhook = z.strictObject({ url: HttpUrl, events: z.array(WebhookEvent).min(1) });
export type NewWebhook = z.infer<typeof NewWebhook>;

export const Webhook = z
  .object({
    id: z.string(),
    ...NewWebhook.shape,
    /** Null once a later delivery has succeeded. With `disabled`, the receiver answered 410 and is sent nothing more. */
    lastFailure: z.object({ at: Timestamp, message: z.string(), disabled: z.boolean().optional() }).nullable(),
    createdAt: Timestamp,
  })
  .meta({ id: "Webhook" });
export type Webhook = z.infer<typeof Webhook>;

/** The only time that the secret is shown. */
export const CreatedWebhook = Webhook.extend({ secret: z.string() });
export type CreatedWebhook = z.infer<typeof CreatedWebhook>;

export const PushKey = z.object({ publicKey: z.string() });

/** What a browser's `PushSubscription.toJSON()` gives. */
export const NewPushSubscription = z.object({
  endpoint: HttpUrl,
  keys: z.object({ p256dh: z.base64url().length(87), auth: z.base64url().length(22) }),
});
export type NewPushSubscription = z.infer<typeof NewPushSubscription>;

/** `lastFailure` is why the push service refused the latest message, if it did. */
export const PushRegistration = Webhook.pick({ id: true, lastFailure: true }).meta({ id: "PushRegistration" });
export type PushRegistration = z.infer<typeof PushRegistration>;

/** What a push message decrypts to. `url` is a path of the console. */
export const PushMessage = z.object({ title: Label, body: z.string(), url: z.string(), tag: z.string() });
export type PushMessage = z.infer<typeof PushMessage>;
