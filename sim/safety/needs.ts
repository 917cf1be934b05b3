// What the cloud itself shows of a service's work that passes no load balancer: its messages, and its callers.

import type { CapacityClaim } from "../../shared/api/claim.ts";
import type { Workload } from "../workload.ts";
import type { World } from "../world.ts";

/** Whether its queue still holds a message from before that time. */
export function hasMessage({ queue }: Workload, sentBefore: number): boolean {
  const messages = queue ? [...queue.visible, ...queue.inFlight, ...queue.delayed] : [];
  return messages.some(({ sentAt }) => sentAt < sentBefore);
}

/** Under the Schedule policy, only callers that have a claim count. */
export function callersOf(
  world: World,
  callee: Workload,
  claims: { claimOf(workload: Workload): CapacityClaim | undefined },
): Workload[] {
  const { region, service } = callee;
  if (!service.settings.serviceConnect?.serves) return [];
  const all = claims.claimOf(callee)?.spec.sleep.policy !== "Schedule";
  return [...world.workloads.values()].filter(
    (each) => each.region === region && each.calls.includes(service.settings.name) && (all || claims.claimOf(each)),
  );
}
