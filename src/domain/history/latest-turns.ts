import type { Turn } from "../../wire/history.ts";
import { joinTurns } from "./join.ts";
import { type HistoryReader, hasContent } from "./reader.ts";

/**
 * The turns that began by the event `through`, oldest first. Only the latest are read, up to about `bytes`, and `isWhole`
 * says whether those are all.
 */
export function latestTurns(
  reader: HistoryReader,
  through: number,
  bytes: number,
): { turns: Turn[]; isWhole: boolean } {
  let turns: Turn[] = [];
  let [seq, room] = [through, bytes];
  while (seq > 0 && room > 0) {
    const section = reader.log.sectionAt(seq);
    const folded = reader.fold(section);
    turns = joinTurns(folded.turns.filter(hasContent), turns);
    room -= folded.size;
    seq = section.seq - 1;
  }
  const wasGiven = ({ status, position = 0 }: Turn): boolean => status !== "withdrawn" && position <= through;
  return { turns: turns.filter(wasGiven), isWhole: seq === 0 };
}
