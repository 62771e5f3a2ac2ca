import type { Section } from "../../src/domain/history/section.ts";
import { completeRevision } from "../../src/domain/revisions.ts";
import { type Appended, type LogStore, type Producer, spanOf } from "../../src/domain/run/log.ts";
import type { Checkpoint } from "../../src/domain/run/state.ts";
import { NewRevision } from "../../src/wire/agents.ts";
import { unwrap } from "../../src/wire/errors.ts";
import type { RunCreated } from "../../src/wire/events.ts";

const stored = <T>(value: T): T => JSON.parse(JSON.stringify(value));

/** Takes a checkpoint at every third write, so that waking starts from one as often as not. */
export class MemoryStore implements LogStore {
  readonly events: any[] = [];
  #producer?: Producer;
  #checkpoint?: Checkpoint;
  #writes = 0;

  readonly sections = new Map<number, Section>();

  saveSections(sections: Section[]) {
    for (const section of sections) this.sections.set(section.seq, stored(section));
  }

  sectionAt = (seq: number) => [...this.sections.values()].findLast((section) => section.seq <= seq);
  sectionAfter = (seq: number) => [...this.sections.values()].find((section) => section.seq > seq);

  append({ events, sections }: Appended, producer: Producer, checkpoint: () => Checkpoint) {
    this.saveSections(sections);
    this.events.push(...stored(events));
    this.#producer = producer;
    if (++this.#writes % 3 === 0) this.saveCheckpoint(checkpoint());
  }

  saveCheckpoint(checkpoint: Checkpoint) {
    this.#checkpoint = stored(checkpoint);
  }

  /** How many events have been read. */
  reads = 0;

  *eventsAfter(seq: number, through = this.events.length) {
    for (let index = seq; index < through; index++) {
      this.reads++;
      yield stored(this.events[index]);
    }
  }

  span(kind: string, id: string) {
    const [opened, closed] = this.events.filter((event) => spanOf(event)?.kind === kind && spanOf(event)?.id === id);
    return opened && { opened: opened.seq, closed: closed?.seq ?? null };
  }

  producer = () => this.#producer;
  checkpoint = () => this.#checkpoint;
}

export const BY = { via: "api", user: "ada" } as const;

export function originWith(revision: object = {}): RunCreated {
  const spec = unwrap(completeRevision(NewRevision.parse({ launcher: "agent", ...revision })));
  const place = { targetId: "tgt", folderId: null, workdir: "/work", viaPrimary: false, worktree: false };
  return {
    id: "run",
    threadId: "thr",
    agent: "agent",
    revision: 1,
    spec,
    user: "ada",
    ...place,
    config: {},
    prewarmed: false,
    by: BY,
  };
}
