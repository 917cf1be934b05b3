// The other passes that a claim's pass calls for.

import { claimId } from "../../api/claim.ts";
import { type ClaimRecord, type ServiceState, serviceKey } from "../../api/state.ts";
import { isUp, neededBy } from "../../cycle/dependencies.ts";
import { currentSleep, isAsleep, shownPhase } from "../../cycle/phases.ts";
import { databaseFollowUps } from "../database/work.ts";
import { dnsCheckIsDue, needsDnsCheck } from "../dns-check/pass.ts";
import { capacityRequestsOf, requestsDigest } from "../pool/capacity-requests.ts";
import type { Work } from "../runtime/work.ts";
import type { Plan } from "./plan.ts";

function pools(before: ClaimRecord, after: ClaimRecord, { services }: Plan): Work[] {
  const claim = claimId(after.claim);
  return services.flatMap(({ before: stored, service: { state } }) => {
    const { name: spoke, cluster, discovery } = state;
    // What was done to a pool before the table was lost is known only by its group's tags.
    const newlyFound = (provider: string): boolean =>
      discovery?.at !== stored.discovery?.at && (discovery?.raisedPools?.includes(provider) ?? false);
    const wanted = (record: ClaimRecord, provider: string): string =>
      requestsDigest(capacityRequestsOf(record, spoke, provider));
    const trigger = `${claim} is ${shownPhase(state)}`;
    return (discovery?.pools ?? [])
      .filter((provider) => newlyFound(provider) || wanted(before, provider) !== wanted(after, provider))
      .map((provider): Work => ({ type: "pool", spoke, provider, member: { claim, cluster }, trigger }));
  });
}

/** What the claims that are related to this one decide by. */
function outline({ spokes }: ClaimRecord): string {
  const facts = (state: ServiceState): unknown[] => {
    const { cycle, lastSeen, quiet } = state;
    return [serviceKey(state), cycle.phase, currentSleep(state)?.startedAt, lastSeen?.started, quiet];
  };
  return spokes.flatMap(facts).join();
}

/** A follow-up can be lost, so each pass of a service that is up also looks for one that it needs and that still sleeps. */
function relatedClaims(before: ClaimRecord, after: ClaimRecord, { services, input }: Plan): Work[] {
  const changed = outline(before) !== outline(after) || before.claim !== after.claim;
  const sleepers = services
    .flatMap(({ service }) => (isUp(service.state, after.claim) ? neededBy(service, input) : []))
    .filter(({ state }) => isAsleep(state));
  const related = changed ? [...input.dependencies, ...input.dependents, ...input.peers] : sleepers;
  const trigger = `${claimId(after.claim)} changed`;
  return [...new Set(related.map(({ claim }) => claimId(claim)))].map((claim) => ({ type: "claim", claim, trigger }));
}

function dnsChecks({ services, input }: Plan, now: number): Work[] {
  return services
    .map(({ service }) => service)
    .filter(({ state }) => needsDnsCheck(input.claim.spec, state))
    .filter(({ seen, config }) => config && seen.dnsCheck?.ok && dnsCheckIsDue(seen.dnsCheck.value, config, now))
    .map(({ state }) => ({ type: "edge", spoke: state.name, trigger: "a claim's preflight" }));
}

export function followUps(before: ClaimRecord, after: ClaimRecord, plan: Plan, now: number): Work[] {
  return [
    ...databaseFollowUps(before, after, plan.input.databases),
    ...pools(before, after, plan),
    ...relatedClaims(before, after, plan),
    ...dnsChecks(plan, now),
  ];
}
