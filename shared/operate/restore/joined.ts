// Where the waker stands in a target group that is not ebb's own.

import { type ServiceName, TAGS } from "../../api/names.ts";
import { isHealthyTask, isWakerTarget, type ServiceView, type TargetView } from "../../api/observed.ts";
import type { Route } from "../../api/route.ts";
import type { Ecs, Elb } from "../../aws/apis.ts";
import { listClusters, listServices } from "../../aws/inventory.ts";
import { describeTags } from "../../aws/load-balancers.ts";
import { describeServices } from "../../aws/services.ts";
import { describeTargets } from "../../aws/target-groups.ts";

export interface JoinedGroup {
  arn: string;
  /** Only while it is attached. */
  route: Route | undefined;
  /** The waker's, apart from those on their way out. */
  targets: TargetView[];
}

export type TargetsOf = (groupArn: string) => Promise<TargetView[]>;

/** Reads each group once. */
export function targetReader(elb: Elb): TargetsOf {
  const read = new Map<string, TargetView[]>();
  return async (arn) => {
    const targets = read.get(arn) ?? (await describeTargets(elb, arn));
    read.set(arn, targets);
    return targets;
  };
}

/** Of a blue/green pair, only one group has tasks. A group that is no longer the service's has none to wait for. */
export async function awaitsTask(targetsOf: TargetsOf, view: ServiceView | undefined, arn: string): Promise<boolean> {
  const own = view?.groups.find((group) => group.arn === arn);
  if (!view || !own) return false;
  const pair = view.shiftsTraffic ? view.groups.filter((each) => each.containerPort === own.containerPort) : [own];
  for (const each of pair) if ((await targetsOf(each.arn)).some(isHealthyTask)) return false;
  return true;
}

/** Those of these groups that the waker is in, or is told to be in. */
export async function joinedGroups(
  targetsOf: TargetsOf,
  arns: readonly string[],
  routes: readonly Route[],
  view?: ServiceView,
): Promise<JoinedGroup[]> {
  // A service that ebb has refused for its container's port has tasks that look like the waker.
  const isTask = ({ port }: TargetView): boolean => view?.groups.some((each) => each.containerPort === port) ?? false;
  const joined: JoinedGroup[] = [];
  for (const arn of new Set(arns)) {
    const route = routes.find((each) => each.wakerGroupArn === arn && each.attachedAt !== undefined);
    const targets = (await targetsOf(arn)).filter(
      (target) => isWakerTarget(target) && target.state !== "draining" && !isTask(target),
    );
    if (route || targets.length > 0) joined.push({ arn, route, targets });
  }
  return joined;
}

/** Those that are opted in, or that a route has named and so once were. */
export async function joinable(elb: Elb, arns: string[], routes: readonly Route[]): Promise<string[]> {
  const tags = await describeTags(elb, arns);
  return arns.filter(
    (arn) => tags.get(arn)?.[TAGS.join] !== undefined || routes.some(({ wakerGroupArn }) => wakerGroupArn === arn),
  );
}

/** Nothing leads from a target group to its service, so this reads every service of the spoke. */
export async function servicesBehind(ecs: Ecs, arns: readonly string[]): Promise<ServiceName[]> {
  const names: ServiceName[] = [];
  for (const cluster of arns.length > 0 ? await listClusters(ecs) : []) {
    for (const [service, { groups }] of await describeServices(ecs, cluster, await listServices(ecs, cluster)))
      if (groups.some(({ arn }) => arns.includes(arn))) names.push({ cluster, service });
  }
  return names;
}
