import type { CapacityClaim } from "../../api/claim.ts";
import { claimId } from "../../api/claim.ts";
import type { DecisionInput, ServiceInstance } from "../../cycle/input.ts";
import { DEMAND_SOURCES } from "../../demand/index.ts";
import type { FrontKind } from "../../fronts/index.ts";
import { FRONTS } from "../../fronts/index.ts";
import type { TargetKind } from "../../targets/index.ts";
import { TARGETS } from "../../targets/index.ts";
import { NO_RELATIONS } from "./relations.ts";

/** A service with the front and the target that it uses, which here can also read and write AWS. */
export interface Instance extends ServiceInstance {
  front: FrontKind;
  target: TargetKind;
}

/** Every service is an ECS service behind the waker. With more kinds, this is where one is chosen. */
export function instanceOf(parts: Pick<ServiceInstance, "state" | "spec" | "config"> & Partial<Instance>): Instance {
  return { seen: {}, reports: [], front: FRONTS.waker, target: TARGETS.ecsService, ...parts };
}

/** A claim by itself, outside any pass. */
export function decisionInputOf(
  claim: CapacityClaim,
  services: readonly ServiceInstance[],
  now: number,
): DecisionInput {
  const alone = { ...NO_RELATIONS, fleetHalt: undefined };
  return { id: claimId(claim), claim, now, services, sources: DEMAND_SOURCES, fastPath: false, ...alone };
}
