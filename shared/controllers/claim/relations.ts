// The other claims that bear on one claim, and the indexes through which they find each other.

import { type CapacityClaim, claimId, dependencyCycle, dependencyIds, environmentId } from "../../api/claim.ts";
import { type ClaimRecord, isReleased, serviceKey } from "../../api/state.ts";
import { callersOf } from "../../cycle/dependencies.ts";
import type { DecisionInput } from "../../cycle/input.ts";
import { usersAlarms } from "../../demand/index.ts";
import { indexes, readClaims, type Store } from "../../store/store.ts";
import { readDatabases } from "../database/work.ts";

export type Relations = Pick<DecisionInput, "dependents" | "dependencies" | "peers" | "databases" | "dependencyCycle">;

export const NO_RELATIONS: Relations = {
  dependents: [],
  dependencies: [],
  peers: [],
  databases: [],
  dependencyCycle: undefined,
};

export function callerKeys({ spokes }: Pick<ClaimRecord, "spokes">): string[] {
  return spokes.flatMap((state) => callersOf(state).map((caller) => serviceKey({ ...caller, name: state.name })));
}

function environmentIndexes(claim: CapacityClaim): string[] {
  const id = environmentId(claim);
  return id === undefined ? [] : [indexes.environment(id)];
}

function wantedIndexes(record: ClaimRecord): string[] {
  const { claim } = record;
  const alarms = claim.spec.spokes.flatMap(({ name }) =>
    usersAlarms(claim.spec, name).map((alarm) => indexes.alarm(name, alarm)),
  );
  const claims = [...dependencyIds(claim).map(indexes.dependents), ...environmentIndexes(claim)];
  return [...new Set([...claims, ...callerKeys(record).map(indexes.callees), ...alarms])];
}

export async function syncIndexes(store: Store, record: ClaimRecord): Promise<ClaimRecord> {
  const id = claimId(record.claim);
  const wanted = isReleased(record) ? [] : wantedIndexes(record);
  await Promise.all([
    ...wanted
      .filter((indexName) => !record.indexes.includes(indexName))
      .map((indexName) => store.join(indexName, id, 0)),
    ...record.indexes.filter((indexName) => !wanted.includes(indexName)).map((indexName) => store.leave(indexName, id)),
  ]);
  return { ...record, indexes: wanted };
}

async function membersOf(store: Store, names: string[]): Promise<string[]> {
  const found = await Promise.all(names.map((name) => store.readIndex(name)));
  return found.flatMap(({ members }) => Object.keys(members));
}

async function readLive(store: Store, ids: string[]): Promise<ClaimRecord[]> {
  return (await readClaims(store, [...new Set(ids)])).filter((record) => !isReleased(record));
}

export function needsOthers({ claim: { spec }, spokes }: ClaimRecord): boolean {
  return Boolean(spec.dependsOn.length || spec.environment || spokes.some(({ discovery }) => discovery?.callsOthers));
}

async function directDependencies(store: Store, { claim, spokes }: ClaimRecord): Promise<string[]> {
  const calling = spokes.filter(({ discovery }) => discovery?.callsOthers);
  const callees = await membersOf(store, calling.map(serviceKey).map(indexes.callees));
  return [...dependencyIds(claim), ...callees];
}

/** `from` and all that they depend on, directly or not. */
async function withDependencies(store: Store, from: ClaimRecord[]): Promise<ClaimRecord[]> {
  const found = [...from];
  const asked = new Set(from.map(({ claim }) => claimId(claim)));
  for (let level = from; level.length > 0; found.push(...level)) {
    const ids = (await Promise.all(level.map((record) => directDependencies(store, record)))).flat();
    const next = ids.filter((id) => !asked.has(id));
    for (const id of next) asked.add(id);
    level = await readLive(store, next);
  }
  return found;
}

/** What `dependsOn` names, in one round trip. The fast path needs no more to start a wake. */
export async function readDependencies(store: Store, record: ClaimRecord): Promise<Relations> {
  return { ...NO_RELATIONS, dependencies: await readLive(store, dependencyIds(record.claim)) };
}

async function readDependents(store: Store, record: ClaimRecord): Promise<ClaimRecord[]> {
  const [named, locks] = await Promise.all([
    membersOf(store, [indexes.dependents(claimId(record.claim))]),
    Promise.all(callerKeys(record).map((key) => store.readIndex(indexes.service(key)))),
  ]);
  return readClaims(store, [...new Set([...named, ...locks.flatMap(({ holder }) => holder ?? [])])]);
}

export async function readRelations(store: Store, record: ClaimRecord): Promise<Relations> {
  const id = claimId(record.claim);
  const readNeeded = async (): Promise<{ peers: ClaimRecord[]; all: ClaimRecord[] }> => {
    const members = await membersOf(store, environmentIndexes(record.claim));
    const peers = await readLive(
      store,
      members.filter((member) => member !== id),
    );
    return { peers, all: await withDependencies(store, [record, ...peers]) };
  };
  const [dependents, { peers, all }] = await Promise.all([readDependents(store, record), readNeeded()]);
  const claims = new Map(all.map(({ claim }) => [claimId(claim), claim]));
  const databases = await readDatabases(store, all);
  return { dependents, peers, databases, dependencies: all.slice(1), dependencyCycle: dependencyCycle(id, claims) };
}
