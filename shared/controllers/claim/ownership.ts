// Each service has an ownership lock, so that two claims never act on it at once. The oldest claim is entitled to it,
// but any claim comes before one that a set keeps, and those go by the age of their sets.

import { claimId } from "../../api/claim.ts";
import type { KeptBy } from "../../api/claim-set.ts";
import { type ClaimRecord, type ServiceState, serviceKey } from "../../api/state.ts";
import type { ServiceInstance } from "../../cycle/input.ts";
import { hasRecentSleep } from "../../cycle/phases.ts";
import { unauthorized } from "../../cycle/rules/management.ts";
import { type Index, indexes } from "../../store/store.ts";
import type { Pass } from "../runtime/pass.ts";
import { createdAt } from "./claim-changes.ts";

// Later than any date, with room to add one.
const AFTER_ALL_CLAIMS = 2 ** 52;

export function rankInSet(set: KeptBy): number {
  return AFTER_ALL_CLAIMS + set.createdAt;
}

function rankOf(record: ClaimRecord): number {
  return record.keptBy ? rankInSet(record.keptBy) : createdAt(record);
}

export function entitledTo(members: Index["members"]): string | undefined {
  const byAge = Object.entries(members).sort(([one, since], [other, until]) => since - until || (one < other ? -1 : 1));
  return byAge[0]?.[0];
}

async function tell(pass: Pass, claims: string[], trigger: string): Promise<void> {
  await pass.follow(claims.map((claim) => ({ type: "claim", claim, resurvey: true, trigger })));
}

export async function unlockService(pass: Pass, id: string, state: ServiceState): Promise<void> {
  const name = indexes.service(serviceKey(state));
  const { members } = await pass.hub.store.readIndex(name);
  if (!Object.hasOwn(members, id)) return;
  await pass.hub.store.leave(name, id);
  await tell(
    pass,
    Object.keys(members).filter((member) => member !== id),
    `${id} gave up the service`,
  );
}

/**
 * Returns the other claim that holds this service, or is entitled to. A newer claim that got there first
 * wakes the service before it hands it over.
 */
export async function lockService(
  pass: Pass,
  record: ClaimRecord,
  service: ServiceInstance,
): Promise<string | undefined> {
  const { store } = pass.hub;
  const id = claimId(record.claim);
  const untouched = !hasRecentSleep(service.state) && !service.state.heldMinimum;
  if (unauthorized(service, record.claim.metadata.namespace)) {
    if (untouched) await unlockService(pass, id, service.state);
    return undefined;
  }

  const name = indexes.service(serviceKey(service.state));
  const lock = await store.join(name, id, rankOf(record));
  const entitled = entitledTo(lock.members) ?? id;
  if (lock.holder !== id) {
    if (entitled === id && lock.holder) await tell(pass, [lock.holder], `${id} is entitled to the service`);
    return lock.holder;
  }
  if (entitled === id) return undefined;
  if (untouched) {
    await store.leave(name, id);
    await store.join(name, entitled, lock.members[entitled] ?? 0);
    await store.join(name, id, rankOf(record));
    await tell(pass, [entitled], `${id} handed over the service`);
  }
  return entitled;
}
