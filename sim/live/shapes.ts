import { type CapacityClaim, environmentId } from "../../shared/api/claim.ts";
import type { WorkloadOptions } from "../world.ts";

/**
 * What a claim suggests of the service that is invented for it. One with queues is a worker, whose task role may
 * receive from the queue that it works on. One that another of its environment depends on is internal, and that other
 * calls it through Service Connect.
 */
export function shapeOf(claim: CapacityClaim, all: readonly CapacityClaim[]): WorkloadOptions {
  const { metadata, spec } = claim;
  const peers =
    spec.environment === undefined ? [] : all.filter((each) => environmentId(each) === environmentId(claim));
  const callees = peers.filter((each) => spec.dependsOn.includes(each.metadata.name));
  const called = peers.some((each) => each.spec.dependsOn.includes(metadata.name));
  const calls = callees.flatMap((each) => each.spec.spokes[0]?.service ?? []);
  if (spec.queues?.length) return { calls, called, loadBalancer: "none", queueShownBy: "role" };
  return { calls, called, ...(called && { loadBalancer: "none" }) };
}
