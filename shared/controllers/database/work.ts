// When a database gets a pass.

import { claimId } from "../../api/claim.ts";
import { groupedBy } from "../../api/collections.ts";
import { type Config, findSpoke } from "../../api/config.ts";
import type { ClaimRecord, DatabaseRecord, StateRecord } from "../../api/state.ts";
import { databasesNamed } from "../../cycle/databases.ts";
import { currentWake } from "../../cycle/phases.ts";
import { recordKeys, type Store } from "../../store/store.ts";
import { type DatabaseWork, SWEEP } from "../runtime/work.ts";
import { type DatabaseName, isSameDatabase, type Use, usesDigest, usesOf } from "./uses.ts";

function keyOf({ spoke, name }: DatabaseName): string {
  return recordKeys.database(spoke, name);
}

function databaseWork({ spoke, name }: DatabaseName, trigger: string, claim?: string): DatabaseWork {
  return { type: "database", spoke, name, claim, trigger };
}

/** The records of the databases that these claims name. */
export async function readDatabases(store: Store, claims: readonly ClaimRecord[]): Promise<DatabaseRecord[]> {
  const keys = new Set(claims.flatMap(({ claim }) => databasesNamed(claim)).map(keyOf));
  const records = await Promise.all([...keys].map((key) => store.read(key)));
  return records.filter((record) => record?.kind === "database");
}

/** After a claim's pass. A follow-up can be lost, so each pass of a wake also asks again for one that is still stopped. */
export function databaseFollowUps(
  before: ClaimRecord,
  after: ClaimRecord,
  known: readonly DatabaseRecord[],
): DatabaseWork[] {
  const [claim, was, is] = [claimId(after.claim), usesOf(before), usesOf(after)];
  const waking = after.spokes.some(currentWake);
  return [...groupedBy([...was, ...is], keyOf).values()].flatMap(([database]) => {
    const digestOf = (uses: Use[]): string => usesDigest(uses.filter((use) => isSameDatabase(use, database)));
    const unheard = waking && known.some((record) => isSameDatabase(record, database) && record.phase === "Stopped");
    return unheard || digestOf(was) !== digestOf(is) ? databaseWork(database, `${claim} changed`, claim) : [];
  });
}

/** For the sweep: those that are due, and those that have not heard what their services now want. */
export function dueDatabases(records: readonly StateRecord[], config: Config, now: number): DatabaseWork[] {
  const uses = groupedBy(
    records.flatMap((record) => (record.kind === "claim" ? usesOf(record) : [])),
    keyOf,
  );
  const stored = records.filter((record) => record.kind === "database");
  const heard = new Map(stored.map((record) => [keyOf(record), record.usesDigest]));
  const uninformed = [...uses].flatMap(([key, all]) => (usesDigest(all) === heard.get(key) ? [] : all));
  const due = stored.filter((record) => {
    const abandoned = record.members.length > 0 && !uses.has(keyOf(record));
    return abandoned || ((record.members.length > 0 || record.stop) && now >= record.schedule.requeueAt);
  });
  return [
    ...uninformed.map((use) => databaseWork(use, SWEEP, use.claim)),
    ...due.map((record) => databaseWork(record, SWEEP)),
  ].filter(({ spoke }) => findSpoke(config, spoke));
}

/** For the databases whose stop the spoke has on record, and the hub has not. */
export function strayDatabases(stopped: readonly DatabaseName[], records: readonly StateRecord[]): DatabaseWork[] {
  const isKnown = (database: DatabaseName): boolean =>
    records.some((record) => record.kind === "database" && record.stop && isSameDatabase(record, database));
  return stopped.filter((database) => !isKnown(database)).map((database) => databaseWork(database, SWEEP));
}
