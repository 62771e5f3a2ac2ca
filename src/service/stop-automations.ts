import pTimeout from "p-timeout";
import { markStopped } from "../db/automations.ts";
import { automationMessage } from "../domain/views/notifications.ts";
import type { DependentAutomation } from "../wire/automations.ts";
import { announce } from "./changes.ts";
import type { Platform } from "./env.ts";
import { pushAboutAutomation } from "./push.ts";

export const TOKEN_ENDED = "The token that set it up has expired or been revoked.";

/** A slow push service must not hold up a removal, or the next firing. */
const PUSH_WITHIN_MS = 2000;

/** Turns off automations that cannot run, and tells their owners why. */
export async function stopAutomations(
  platform: Platform,
  automations: DependentAutomation[],
  reason: string,
): Promise<void> {
  if (automations.length === 0) return;
  await markStopped(
    platform.db,
    automations.map(({ id }) => id),
    reason,
  );
  await announce(
    platform,
    ["automations"],
    automations.map(({ user }) => user),
  );
  const pushes = automations.map((it) =>
    pushAboutAutomation(platform, it.user, automationMessage(it, "stopped", reason)),
  );
  await pTimeout(Promise.all(pushes), { milliseconds: PUSH_WITHIN_MS, message: false });
}
