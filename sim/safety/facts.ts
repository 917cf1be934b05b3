import type { CapacityClaim } from "../../shared/api/claim.ts";
import { restoreRecordFrom } from "../../shared/api/format-1-tags.ts";
import { TAGS } from "../../shared/api/names.ts";
import type { RestoreParameter } from "../../shared/api/restore-record.ts";
import { parameterName, parseParameter, RECORD_PARTS } from "../../shared/api/restore-record.ts";
import type { Raise } from "../../shared/api/restore-tags.ts";
import { type Saved, serviceKey } from "../../shared/api/state.ts";
import { groupsOf, type Rule, type Target, type TargetGroup } from "../cloud/elb.ts";
import { isRouted } from "../routing.ts";
import type { Workload } from "../workload.ts";
import type { World } from "../world.ts";

export function nameOf({ spoke, service }: Workload): string {
  return serviceKey({ name: spoke, cluster: service.settings.cluster, service: service.settings.name });
}

export function workloadsOf(world: World, claim: CapacityClaim): Workload[] {
  return claim.spec.spokes.flatMap((spoke) => world.workloads.get(serviceKey(spoke)) ?? []);
}

function standsInFor({ service }: Workload, group: TargetGroup | undefined): boolean {
  const { cluster, name } = service.settings;
  return group?.tags["ebb.dev/service"] === name && group.tags["ebb.dev/cluster"] === cluster;
}

export function wakerGroups(workload: Workload): TargetGroup[] {
  return [...workload.region.elb.groups.values()].filter((group) => standsInFor(workload, group));
}

export function restoreParameters({ region, service }: Workload): RestoreParameter[] {
  const name = { cluster: service.settings.cluster, service: service.settings.name };
  return RECORD_PARTS.map((part) => parameterName(name, part))
    .filter((each) => region.parameters.has(each))
    .flatMap((each) => parseParameter(each, region.parameters.get(each) ?? "") ?? []);
}

/** What the service's spoke would restore without the hub. */
export function restoreRecord(workload: Workload): Saved | undefined {
  return restoreRecordFrom(restoreParameters(workload), wakerGroups(workload)).saved;
}

/** The scaling minimum that the spoke's record says ebb is holding. */
export function heldMinimum(workload: Workload): Raise | undefined {
  return restoreRecordFrom(restoreParameters(workload), wakerGroups(workload)).minimum;
}

export function wakerRules(workload: Workload, rules = workload.listener.rules): Rule[] {
  const { groups } = workload.region.elb;
  return rules.filter((rule) => groupsOf(rule).some((arn) => standsInFor(workload, groups.get(arn))));
}

export function appRules({ listener, group }: Workload, rules = listener.rules): Rule[] {
  return rules.filter((rule) => groupsOf(rule).includes(group.arn));
}

/** The waker's targets in a group, apart from those on their way out. */
export function joinedTargets(group: TargetGroup | undefined): Target[] {
  return [...(group?.targets ?? [])].filter(({ registered, state }) => registered && state !== "draining");
}

/** Something of ebb's stands between the service and its requests, or is about to. */
export function isDiverted(workload: Workload): boolean {
  return joinedTargets(workload.group).length > 0 || wakerRules(workload).length > 0;
}

/** When the waker became healthy wherever the service's requests go. A rule behind the application's gets none. */
export function inFrontSince(workload: Workload, rules = workload.listener.rules): number | undefined {
  const own = appRules(workload, rules);
  const ahead = wakerRules(workload, rules).filter(
    ({ priority, conditions }) =>
      !conditions[0]?.SourceIpConfig?.Values?.includes("192.0.2.0/32") && own.every((each) => priority < each.priority),
  );
  const group = ahead[0] ? workload.region.elb.groups.get(groupsOf(ahead[0])[0] ?? "") : workload.group;
  if (group?.settings.TargetType === "lambda") return 0;
  // With no healthy target, a load balancer fails open to a waker that has chosen to fail its check.
  const answers = ({ id, port }: Target): boolean => {
    const endpoint = workload.region.place.endpoints.get(`${id}:${port}`);
    return endpoint !== undefined && !endpoint.blocked?.() && !hasHealthyTarget(workload);
  };
  const healthy = joinedTargets(group).filter(
    (each) => each.state === "healthy" || (each.state === "unhealthy" && answers(each)),
  );
  return healthy.length > 0 ? Math.min(...healthy.map(({ registered }) => registered?.healthyAt ?? 0)) : undefined;
}

export function isWakerInFront(workload: Workload, rules = workload.listener.rules): boolean {
  return inFrontSince(workload, rules) !== undefined;
}

/** The rules on the node of the load balancer that lags furthest. */
export function slowestRules({ region, listener }: Workload): readonly Rule[] {
  return region.elb.rulesInForce(listener, region.place.assumptions.ruleSpreadMs[1]);
}

export function zoneOf(world: World, spoke: string): string {
  const { residency, region } = world.spoke(spoke);
  return residency ?? region;
}

export function ownersRules({ listener }: Workload): Rule[] {
  return listener.rules.filter((rule) => !rule.tags[TAGS.claim]);
}

export function hasHealthyTarget({ group, shape, service }: Workload): boolean {
  if (!isRouted(shape)) return service.healthyTasks > 0;
  for (const target of group.targets) if (target.state === "healthy" && !target.registered) return true;
  return false;
}

export function isServing(workload: Workload): boolean {
  return workload.service.desiredCount > 0 && hasHealthyTarget(workload);
}
