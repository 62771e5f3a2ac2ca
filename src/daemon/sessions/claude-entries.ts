import * as z from "zod";

/** A line of Claude Code's transcript. */
export const Entry = z.looseObject({
  uuid: z.string().optional().catch(undefined),
  subtype: z.unknown().optional(),
  logicalParentUuid: z.unknown().optional(),
  isSidechain: z.unknown().optional(),
  isCompactSummary: z.unknown().optional(),
});
export type Entry = z.infer<typeof Entry>;

/**
 * The transcript as if it had never been compacted. A compaction starts a new chain of entries, which opens with a
 * summary in the user's name. This joins each chain to the one before it, and marks the summary as not typed.
 */
export function uncompacted(entries: Entry[]): Entry[] {
  const earlier = new Set<unknown>();
  let latest: string | undefined;
  return entries.flatMap((entry): Entry[] => {
    if (!entry.uuid || entry.isSidechain) return [entry];
    // What a compaction keeps may be written again, with the summary as its parent.
    if (earlier.has(entry.uuid)) return [];
    // The parent that a boundary names is not always in the file.
    const parentUuid = earlier.has(entry.logicalParentUuid) ? entry.logicalParentUuid : latest;
    earlier.add(entry.uuid);
    latest = entry.uuid;
    if (entry.subtype === "compact_boundary")
      return [{ ...entry, subtype: "informational", compactMetadata: undefined, parentUuid }];
    return [entry.isCompactSummary ? { ...entry, isMeta: true, isCompactSummary: undefined } : entry];
  });
}
