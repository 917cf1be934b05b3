// A claim's databases, as `ebb status`, `ebb why` and the console show them.

import type { CapacityClaim } from "../api/claim.ts";
import type { Why } from "../api/reasons.ts";
import type { DatabaseRecord } from "../api/state.ts";
import { DAY, isoTime } from "../api/time.ts";
import { isSameDatabase } from "../controllers/database/uses.ts";
import { databasesNamed } from "../cycle/databases.ts";
import { recordKeys, type Store } from "../store/store.ts";
import type { Next } from "./next.ts";

// RDS restarts a database within 7 days, so a stop that was in force began no earlier.
const LOOK_BACK_MS = 8 * DAY;

export interface DatabaseStatus extends Why, Pick<DatabaseRecord, "name" | "spoke" | "phase"> {
  since?: string;
  /** Only for the present. */
  next?: Next;
}

const NEXT: Record<DatabaseRecord["phase"], string> = {
  Running: "keeps running while that lasts",
  Stopping: "can start again once it has stopped",
  Stopped: "starts for the next wake",
  Starting: "lets its services start once it is available",
  StoppedByOwner: "stays stopped until its owner starts it",
};

function whatComesNext({ phase, nextAt, startedAt, startMs }: DatabaseRecord, now: number): Next {
  const at = phase === "Starting" ? startedAt && startMs && startedAt + startMs : nextAt;
  if (!at || at <= now) return { what: NEXT[phase] };
  const what = { Running: "may stop", Stopped: `${NEXT.Stopped}, or ahead of a planned one` }[String(phase)];
  return { what: what ?? NEXT[phase], at: isoTime(at) };
}

export function databaseStatuses(claim: CapacityClaim, records: DatabaseRecord[], now: number): DatabaseStatus[] {
  return databasesNamed(claim).flatMap((named) => {
    const record = records.find((each) => isSameDatabase(each, named));
    if (!record) return [];
    const { name, spoke, phase, since, why } = record;
    return { name, spoke, phase, since: isoTime(since), ...why, next: whatComesNext(record, now) };
  });
}

/** From the audit trail alone. It goes by the databases that the claim names now. */
export async function databasesAt(store: Store, claim: CapacityClaim, at: number): Promise<DatabaseStatus[]> {
  const found: DatabaseStatus[] = [];
  for (const { spoke, name } of databasesNamed(claim)) {
    const query = { claim: recordKeys.database(spoke, name), from: at - LOOK_BACK_MS, to: at + 1, newestFirst: true };
    let latest: Why | undefined;
    for await (const { to, time, reason, message, actions } of store.readAudit(query)) {
      if (to || !actions) latest ??= { reason, message };
      if (!to || !latest) continue;
      found.push({ name, spoke, phase: to as DatabaseRecord["phase"], since: time, ...latest });
      latest = undefined;
      break;
    }
    if (latest) found.push({ name, spoke, phase: "Running", ...latest });
  }
  return found;
}
