import type { Hold } from "../../wire/events.ts";

/** What a person can do about a run's held prompts. */
export function howToRelease(runId: string, { reason }: Hold): string {
  const drop = `drop them with "runhold cancel ${runId}"`;
  if (reason === "quota") return `Held prompts run once the quota has reset. You can also ${drop}.`;
  const release =
    reason === "budget" ? `by raising the budget with "runhold budget ${runId}"` : `with "runhold release ${runId}"`;
  return `Let held prompts run ${release}, or ${drop}.`;
}
