import type { RunLog } from "../../src/domain/run/log.ts";
import type { RunState } from "../../src/domain/run/state.ts";
import type { Platform } from "../../src/service/env.ts";
import type { AccessLease } from "../shared/access-lease.ts";
import type { Alarm } from "./alarm.ts";
import type { SqlLogStore } from "./store.ts";

/** What the parts of one run share. */
export interface RunContext {
  ctx: DurableObjectState;
  platform: Platform;
  store: SqlLogStore;
  log: RunLog;
  alarm: Alarm;
  lease: AccessLease;
  state(): RunState;
}

/**
 * How soon the alarm retries work that failed or that a crash interrupted. An idle object hibernates later than this,
 * so the alarm seldom has to wake one.
 */
export const RETRY_MS = 5000;
