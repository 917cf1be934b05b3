// A set names no service, so a simulation makes up some that it selects.

import type { CapacityClaim } from "../shared/api/claim.ts";
import type { CapacityClaimSet } from "../shared/api/claim-set.ts";
import { digest } from "../shared/api/names.ts";
import { serviceKey } from "../shared/api/state.ts";
import { environmentOf, memberClaim } from "../shared/claim/set-members.ts";
import type { World } from "./world.ts";

export const SAMPLE_CLUSTER = "apps";

interface Sample {
  /** The claim that the set will keep for it. */
  claim: CapacityClaim;
  tags: Record<string, string>;
}

/** In each spoke, a web service and a database for each of two environments. */
export function samplesOf(set: CapacityClaimSet): Sample[] {
  const { spokes, selector, groupBy } = set.spec;
  const { name, namespace } = set.metadata;
  return spokes.flatMap((spoke) =>
    ["1", "2"].map((value) => {
      const tags = { ...(groupBy !== undefined && { [groupBy]: value }), ...selector.tags };
      const databases = [`db-${digest([namespace, name], 6)}-${value}`];
      const service = { cluster: `${namespace}-${name}`, service: `web-${value}` };
      return { tags, claim: memberClaim(set, { spoke, ...service, environment: environmentOf(set, tags), databases }) };
    }),
  );
}

/** Call once the world has provided for the sample's claim. */
export function tagSample(world: World, { claim, tags }: Sample): void {
  for (const { region, service } of claim.spec.spokes.flatMap((each) => world.workloads.get(serviceKey(each)) ?? [])) {
    Object.assign(service.settings.tags, tags);
    for (const { name } of claim.spec.databases ?? []) Object.assign(region.databases.get(name)?.tags ?? {}, tags);
  }
}

/** The set's template as the claim of one service in its first spoke, for a trace to drive. */
export function templateClaim(set: CapacityClaimSet): CapacityClaim {
  const { name, namespace } = set.metadata;
  const service = { spoke: set.spec.spokes[0] ?? "", cluster: SAMPLE_CLUSTER, service: name };
  return { ...memberClaim(set, { ...service, environment: undefined, databases: [] }), metadata: { name, namespace } };
}
