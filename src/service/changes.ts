import type { Topic } from "../wire/changes.ts";
import type { Platform } from "./env.ts";
import { logFailure } from "./log.ts";

/**
 * Tells those who listen that listings have changed: `users` and admins, or else everybody. It never fails, since the
 * change itself has been made.
 */
export async function announce(platform: Platform, topics: Topic[], users?: string[]): Promise<void> {
  await platform
    .changeFeed()
    .announce(topics, users)
    .catch((error) => logFailure("announcing a change", error));
}
