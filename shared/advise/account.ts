import type { ServiceName } from "../api/names.ts";
import type { MetricSource, ServiceView } from "../api/observed.ts";
import { DAY, MINUTE, startOfMinute } from "../api/time.ts";
import type { SpokeApis } from "../aws/apis.ts";
import { listClusters, listServices } from "../aws/inventory.ts";
import { readTraffic } from "../aws/metrics.ts";
import { describeScaling, scalingGoal } from "../aws/scaling.ts";
import { describeServices } from "../aws/services.ts";
import { describeTargetGroup } from "../aws/target-groups.ts";
import { METRIC_LAG_MS } from "../demand/requests/rates.ts";
import { describePricedTask } from "../operate/costs/priced-task.ts";
import { type Prices, taskHourPrice } from "../operate/prices.ts";
import type { AdviceInput, Candidate, Sizing } from "./candidates.ts";

/** A spoke, or a region in which ebb is not installed. */
export interface Place {
  name: string;
  apis: Pick<SpokeApis, "ecs" | "elb" | "appScaling" | "autoScaling" | "cloudWatch">;
}

interface AccountQuery {
  places: readonly Place[];
  now: number;
  days: number;
  prices: Prices;
  /** Assumed for a service that does not scale on requests. */
  requestsPerTask: number;
  wanted(name: string): boolean;
  onPlace(place: string): void;
}

interface Found extends ServiceName {
  place: Place;
  view: ServiceView;
}

async function servicesIn(place: Place): Promise<Found[]> {
  const found: Found[] = [];
  for (const cluster of await listClusters(place.apis.ecs)) {
    const names = await listServices(place.apis.ecs, cluster, "REPLICA");
    const views = await describeServices(place.apis.ecs, cluster, names);
    found.push(...[...views].map(([service, view]) => ({ place, cluster, service, view })));
  }
  return found;
}

async function metricSources({ place, view }: Found): Promise<MetricSource[]> {
  const arns = [...new Set(view.groups.map(({ arn }) => arn))];
  const groups = await Promise.all(arns.map((arn) => describeTargetGroup(place.apis.elb, arn)));
  return groups.flatMap((group) => {
    const loadBalancerArn = group?.loadBalancerArns.find((arn) => arn.includes(":loadbalancer/app/"));
    return group && loadBalancerArn ? [{ loadBalancerArn, groupArn: group.arn }] : [];
  });
}

async function sizingOf(found: Found, { prices, requestsPerTask }: AccountQuery): Promise<Sizing> {
  const { place, view } = found;
  const [scaling, goal] = await Promise.all([
    describeScaling(place.apis.appScaling, found),
    scalingGoal(place.apis.appScaling, found),
  ]);
  const minTasks = scaling ? Math.max(1, scaling.min) : view.desiredCount;
  const task = await describePricedTask(place.apis, found, view, minTasks);
  return {
    capacity: task.capacity,
    minTasks,
    requestsPerTask: goal?.metric === "requests" ? goal.perTask : requestsPerTask,
    taskHourPrice: taskHourPrice(prices, task, place.name),
  };
}

/** Reads a service's size and traffic, or says why ebb could not put it to sleep. */
async function examine(
  found: Found,
  name: string,
  span: { from: number; to: number },
  query: AccountQuery,
): Promise<Candidate | string> {
  const { place, cluster, service, view } = found;
  if (view.desiredCount === 0) return "It runs no task now.";
  const direct = await metricSources(found);
  if (direct.length === 0) return "It is behind no Application Load Balancer, so its requests are not counted.";
  if (view.otherIngress.length > 0)
    return `It can be called through ${view.otherIngress.join(" and ")}, which is not counted.`;
  const request = { from: span.from, now: span.to - MINUTE, direct, viaWaker: [], connections: [], cpuOf: undefined };
  const [traffic, sizing] = await Promise.all([readTraffic(place.apis.cloudWatch, request), sizingOf(found, query)]);
  return {
    name,
    family: `${cluster}/${service}`,
    spoke: place.name,
    ecs: { cluster, service },
    ...sizing,
    loadBalancer: direct[0]?.loadBalancerArn.split("/").at(-2),
    rows: { start: span.from, period: 1, counts: traffic.direct },
  };
}

/** Reads every ECS service and its history, one at a time so as to leave the account's rate limits to others. */
export async function inputFromAccount(query: AccountQuery): Promise<AdviceInput> {
  const to = startOfMinute(query.now) - METRIC_LAG_MS;
  const from = to - query.days * DAY;
  const source: AdviceInput = { start: from, minutes: (to - from) / MINUTE, candidates: [], skipped: [], notes: [] };
  for (const place of query.places) {
    query.onPlace(place.name);
    const nameOf = ({ cluster, service }: Found): string => `${cluster}/${service}@${place.name}`;
    const services = (await servicesIn(place)).filter((found) => query.wanted(nameOf(found)));
    for (const found of services) {
      const result = await examine(found, nameOf(found), { from, to }, query);
      if (typeof result === "string") source.skipped.push({ name: nameOf(found), reason: result });
      else source.candidates.push(result);
    }
  }
  const young = source.candidates.filter(({ rows }) => !rows.counts.slice(0, DAY / MINUTE).some(Boolean));
  if (young.length > 0) {
    const which = `${young.length} of the services had no request on the first day`;
    source.notes.push(`${which}. One that is newer than that looks quieter than it is; lower --days for it.`);
  }
  return source;
}
