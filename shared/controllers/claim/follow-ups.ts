// The other passes that a claim's pass calls for.

import { claimId } from "../../api/claim.ts";
import type { ClaimRecord } from "../../api/state.ts";
import { serviceKey } from "../../api/state.ts";
import { currentSleep, shownPhase } from "../../cycle/phases.ts";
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

function relatedClaims(before: ClaimRecord, after: ClaimRecord, { input }: Plan): Work[] {
  const phases = ({ spokes }: ClaimRecord): string =>
    spokes.map((state) => `${serviceKey(state)} ${state.cycle.phase} ${currentSleep(state)?.startedAt}`).join();
  if (phases(before) === phases(after) && before.claim === after.claim) return [];
  const trigger = `${claimId(after.claim)} changed`;
  return [...input.dependencies, ...input.dependents].map(({ claim }) => ({
    type: "claim",
    claim: claimId(claim),
    trigger,
  }));
}

function dnsChecks({ services, input }: Plan, now: number): Work[] {
  return services
    .map(({ service }) => service)
    .filter(({ state }) => needsDnsCheck(input.claim.spec, state))
    .filter(({ seen, config }) => config && seen.dnsCheck?.ok && dnsCheckIsDue(seen.dnsCheck.value, config, now))
    .map(({ state }) => ({ type: "edge", spoke: state.name, trigger: "a claim's preflight" }));
}

export function followUps(before: ClaimRecord, after: ClaimRecord, plan: Plan, now: number): Work[] {
  return [...pools(before, after, plan), ...relatedClaims(before, after, plan), ...dnsChecks(plan, now)];
}
