/** Claude Code's question before it spends usage credits on a model. A host that does not take it is not asked. */
import * as z from "zod";
import type { DriverHost } from "../driver.ts";

export const CREDITS_DIALOG = "fable_overage_consent_prompt";

const CreditsDialog = z.object({
  dialogKind: z.literal(CREDITS_DIALOG),
  payload: z.object({ modelName: z.string().nullish() }),
});

const CHOICES = [
  { const: "switch_default", title: "Go on with the default model" },
  { const: "consent", title: "Spend usage credits" },
];

/** It is a form and not a permission, so that no rule can agree to spend. */
export async function askAboutCredits(host: DriverHost, dialog: unknown, signal: AbortSignal): Promise<unknown> {
  const asked = CreditsDialog.safeParse(dialog).data;
  if (!asked) return { behavior: "cancelled" };
  const message = `${asked.payload.modelName ?? "This model"} is paid for with usage credits, on top of the Claude plan.`;
  const properties = { choice: { type: "string", title: "How to go on", oneOf: CHOICES } };
  const outcome = await host.askInput(message, { type: "object", properties, required: ["choice"] }, signal);
  const answer = "action" in outcome && outcome.action === "accept" && outcome.content?.choice;
  const result = CHOICES.find((choice) => choice.const === answer)?.const;
  return result ? { behavior: "completed", result } : { behavior: "cancelled" };
}
