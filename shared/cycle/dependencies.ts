// Which services need which others. They wake together, and the waker holds a request until all of them serve.

import { type CapacityClaim, claimId, dependencyIds, environmentId } from "../api/claim.ts";
import { localName, type ServiceName } from "../api/names.ts";
import type { ClaimRecord, ServiceState } from "../api/state.ts";
import type { DecisionInput, ServiceInstance } from "./input.ts";
import { currentWake, dryRunOf, isAsleep, isAwake, restoreOf } from "./phases.ts";
import { DEPENDENCY_WAIT_MS } from "./timing.ts";

/** One claim's service in one spoke, as it was last stored. */
export interface ClaimedService {
  claim: CapacityClaim;
  state: ServiceState;
}

/** A deleted claim has its services until they are released, so they wake in the usual order. */
export function servicesOf(records: readonly ClaimRecord[]): ClaimedService[] {
  return records.flatMap(({ claim, spokes }) => spokes.map((state) => ({ claim, state })));
}

/** The services in its spoke that Service Connect has seen calling it. */
export function callersOf({ discovery }: ServiceState): ServiceName[] {
  return discovery?.callers ?? [];
}

/** A dependent uses the dependency in its own spoke, or in the dependency's first if it has none there. */
function spokeUsed(dependency: CapacityClaim, from: string): string | undefined {
  const names = dependency.spec.spokes.map((spoke) => spoke.name);
  return names.includes(from) ? from : names[0];
}

export function uses(user: ClaimedService, { claim, state }: ClaimedService): boolean {
  const { name } = user.state;
  if (dependencyIds(user.claim).includes(claimId(claim)) && spokeUsed(claim, name) === state.name) return true;
  return name === state.name && callersOf(state).some((caller) => localName(caller) === localName(user.state));
}

/** Whether it may be calling others. To a claim that only observes, a dry run counts as a sleep. */
export function isUp(state: ServiceState, asker: CapacityClaim): boolean {
  if (!isAwake(state)) return !isAsleep(state);
  return state.lastSeen?.started !== false && !(asker.spec.mode === "Observe" && dryRunOf(state));
}

/** It may be called where neither the waker nor a queue would keep the call waiting. */
export function isInternal({ discovery }: ServiceState): boolean {
  return Boolean(discovery?.internal || !(discovery?.bindings.length || discovery?.queues?.length));
}

export function areInOneEnvironment(one: ClaimedService, other: ClaimedService): boolean {
  const id = environmentId(one.claim);
  return id !== undefined && id === environmentId(other.claim) && one.state.name === other.state.name;
}

/** The other services of its environment. */
export function peersOf({ state }: ServiceInstance, { claim, peers }: DecisionInput): ClaimedService[] {
  return servicesOf(peers).filter((peer) => areInOneEnvironment({ claim, state }, peer));
}

/** All that it may call, directly or through others. */
export function neededBy(service: ServiceInstance, input: DecisionInput): ClaimedService[] {
  const candidates = servicesOf(input.dependencies);
  const internal = peersOf(service, input).filter(({ state }) => isInternal(state));
  const found = [{ claim: input.claim, state: service.state }, ...internal];
  for (const user of found)
    found.push(...candidates.filter((each) => uses(user, each) && !found.some(({ state }) => state === each.state)));
  return found.slice(1);
}

function isStarting({ state }: ClaimedService): boolean {
  const wake = currentWake(state);
  return wake ? wake.goal === "serve" && !wake.overdue && !state.lastSeen?.healthy : !isAwake(state);
}

/** Until when a wake keeps requests waiting for a service that it needs, and that does not serve yet. */
export function dependencyWaitEnds(service: ServiceInstance, input: DecisionInput): number | undefined {
  const { state } = service;
  const endsAt = (restoreOf(state)?.countSetAt ?? state.cycle.since) + DEPENDENCY_WAIT_MS;
  const waits = currentWake(state)?.goal === "serve" && input.now < endsAt;
  return waits && neededBy(service, input).some(isStarting) ? endsAt : undefined;
}

/** What its spoke must start with it, should the hub not answer. */
export function wokenWith(service: ServiceInstance, input: DecisionInput): string[] {
  const local = [...neededBy(service, input), ...peersOf(service, input)].filter(
    ({ state }) => state.name === service.state.name,
  );
  return [...new Set(local.map(({ state }) => localName(state)))];
}
