// What each claim wants of the databases that it names or needs.

import { type ClaimSpec, claimId } from "../../api/claim.ts";
import { DATABASE_STOP_AFTER } from "../../api/claim-databases.ts";
import { milliseconds } from "../../api/duration.ts";
import { digest } from "../../api/names.ts";
import type { ClaimRecord, ServiceState } from "../../api/state.ts";
import { databasesNamed, databasesSaved } from "../../cycle/databases.ts";
import { expectedWakeMs, isAsleep, isAwake } from "../../cycle/phases.ts";
import { plannedWake } from "../../demand/requests/adaptive.ts";
import { restoreRecordOf } from "../../targets/ecs-service/restore-record.ts";

export interface DatabaseName {
  spoke: string;
  name: string;
}

/** One service's use of one database. */
export interface Use extends DatabaseName {
  claim: string;
  /** The spoke that the service is in. */
  from: string;
  /** Undefined if the claim does not name it, and only needs a service that does. */
  named: { namespace: string; stopAfterMs: number } | undefined;
  service:
    | { is: "up" }
    // Its owner has stopped it.
    | { is: "off" }
    | {
        is: "asleep";
        since: number;
        /** Its spoke could start the database for it without the hub. */
        recorded: boolean;
        wakeMs: number;
        plannedWake: number | undefined;
        /** When a scheduled action next raises its minimum. */
        raiseAt: number | undefined;
        keepAwake: ClaimSpec["keepAwake"];
      };
}

function standing({ claim, deleted }: ClaimRecord, state: ServiceState, database: DatabaseName): Use["service"] {
  if (deleted || claim.spec.mode !== "Enforce" || state.override) return { is: "up" };
  if (isAwake(state) && state.lastSeen?.started === false) return { is: "off" };
  if (!isAsleep(state)) return { is: "up" };
  return {
    is: "asleep",
    since: state.cycle.since,
    recorded:
      state.name !== database.spoke || Boolean(restoreRecordOf(state).saved?.databases?.includes(database.name)),
    wakeMs: expectedWakeMs(state),
    plannedWake: plannedWake(state),
    raiseAt: state.nextRaise?.at,
    keepAwake: claim.spec.keepAwake,
  };
}

/** A deleted claim goes on using them until its services are released. */
export function usesOf(record: ClaimRecord): Use[] {
  const { claim } = record;
  const named = databasesNamed(claim).map(({ namespace, ...database }) => {
    const stopAfter = claim.spec.databases?.find(({ name }) => name === database.name)?.stopAfter;
    return { ...database, named: { namespace, stopAfterMs: milliseconds(stopAfter ?? DATABASE_STOP_AFTER) } };
  });
  return record.spokes.flatMap((state) => {
    const needed = databasesSaved(state)
      .map((name) => ({ spoke: state.name, name, named: undefined }))
      .filter((database) => !named.some((each) => isSameDatabase(each, database)));
    return [...named, ...needed].map((database) => ({
      ...database,
      claim: claimId(claim),
      from: state.name,
      service: standing(record, state, database),
    }));
  });
}

export function isSameDatabase(one: DatabaseName, other: DatabaseName): boolean {
  return one.spoke === other.spoke && one.name === other.name;
}

export function usesDigest(uses: readonly Use[]): string {
  return uses.length === 0 ? "" : digest(uses.map((use) => JSON.stringify(use)).sort());
}
