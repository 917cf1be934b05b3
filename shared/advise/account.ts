import { elbName, isWakerService, type ServiceName, TAGS } from "../api/names.ts";
import type { MetricSource, ScalingView, ServiceView } from "../api/observed.ts";
import { DAY, MINUTE, startOfMinute } from "../api/time.ts";
import type { SpokeApis } from "../aws/apis.ts";
import { listClusters, listServices } from "../aws/inventory.ts";
import { isNetworkLoadBalancer } from "../aws/load-balancers.ts";
import { flowDimensions, readTraffic } from "../aws/metrics.ts";
import { type ReaderApis, type SpokeReader, spokeReader } from "../aws/reader.ts";
import { describeScaling, scalingGoal } from "../aws/scaling.ts";
import { describeServices } from "../aws/services.ts";
import { describeTargetGroup } from "../aws/target-groups.ts";
import { databasesOfTask } from "../aws/task-databases.ts";
import { METRIC_LAG_MS } from "../demand/requests/rates.ts";
import { idleGroups } from "../fronts/waker/discover.ts";
import { settingsOf, whyCannotJoin } from "../fronts/waker/join.ts";
import { describePricedTask } from "../operate/costs/priced-task.ts";
import { keepingReplies } from "../operate/kept-replies.ts";
import { type Prices, taskHourPrice } from "../operate/prices.ts";
import type { AdviceInput, Candidate, Sizing } from "./candidates.ts";
import { findQueues, minutesComputing, minutesWithMessages, type Span } from "./hidden-work.ts";

/** A spoke, or a region in which ebb is not installed. */
export interface Place {
  name: string;
  apis: ReaderApis & Pick<SpokeApis, "elb" | "autoScaling">;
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
  reader: SpokeReader;
  view: ServiceView;
}

async function servicesIn(place: Place): Promise<Found[]> {
  const found: Found[] = [];
  const { ecs, appScaling, cloudWatch, logs, sqs, iam } = place.apis;
  // Roles share policies, and IAM answers only a few calls a second.
  const reader = spokeReader({ ecs, appScaling, cloudWatch, logs, sqs, iam: keepingReplies(iam) });
  for (const cluster of await listClusters(place.apis.ecs)) {
    const names = await listServices(place.apis.ecs, cluster, "REPLICA");
    const views = await describeServices(place.apis.ecs, cluster, names);
    found.push(...[...views].map(([service, view]) => ({ place, reader, cluster, service, view })));
  }
  return found.filter((each) => !isWakerService(each));
}

/** Where a service's requests are counted. */
interface Entrances {
  sources: MetricSource[];
  /** Why the waker could not stand in for one of them, whatever its tags. */
  obstacle?: string;
  /** Why the service may look quieter than it is. */
  caveat?: keyof typeof CAVEATS;
}

type Examined = Candidate & Pick<Entrances, "caveat"> & { hiddenWork: boolean };

// Of its minutes. Starts and deployments come to less.
const OCCASIONAL_SHARE = 0.01;

const CAVEATS = {
  connections: "Open connections are not counted, and they keep a TCP or gRPC service awake. These may save less:",
  otherGroup: "Only the live target group was found, so the traffic from before the last deployment is missing for:",
};

async function entrancesOf({ place: { apis }, view }: Found): Promise<Entrances> {
  const entrances: Entrances = { sources: [] };
  const attached: (MetricSource & { containerPort: number })[] = [];
  const unattached: ServiceView["groups"] = [];
  for (const { arn, containerPort } of view.groups) {
    const group = await describeTargetGroup(apis.elb, arn);
    const [loadBalancerArn] = group?.loadBalancerArns ?? [];
    if (!group || !loadBalancerArn) {
      if (view.shiftsTraffic) unattached.push({ arn, containerPort });
      continue;
    }
    attached.push({ groupArn: arn, loadBalancerArn, containerPort });
    const settings = settingsOf(group, false);
    if (["tcp", "grpc"].includes(settings.protocol.kind)) entrances.caveat = "connections";
    // A Network Load Balancer has no rule to copy.
    if (isNetworkLoadBalancer(loadBalancerArn))
      entrances.obstacle ??= whyCannotJoin(group, settings, { [TAGS.join]: "true" })?.message;
  }
  // The other group of a blue/green pair had the traffic until the last deployment.
  const others = [...unattached, ...(view.controller === "CODE_DEPLOY" ? await idleGroups(apis.elb, attached) : [])];
  const paired = others.flatMap(({ arn, containerPort }) => {
    const live = attached.find((each) => each.containerPort === containerPort);
    return live ? [{ ...live, groupArn: arn }] : [];
  });
  if (view.shiftsTraffic && attached.length + paired.length === 1) entrances.caveat = "otherGroup";
  for (const { groupArn, loadBalancerArn } of [...attached, ...paired]) {
    const source = { groupArn, loadBalancerArn };
    const flows = isNetworkLoadBalancer(loadBalancerArn) ? await flowDimensions(apis.cloudWatch, source) : undefined;
    entrances.sources.push({ ...source, flowDimensions: flows });
  }
  return entrances;
}

async function sizingOf(
  found: Found,
  scaling: ScalingView | undefined,
  { prices, requestsPerTask }: AccountQuery,
): Promise<Sizing> {
  const { place, view } = found;
  const goal = await scalingGoal(place.apis.appScaling, found);
  const minTasks = scaling ? Math.max(1, scaling.min) : view.desiredCount;
  const task = await describePricedTask(place.apis, found, view, minTasks);
  return {
    capacity: task.capacity,
    minTasks,
    requestsPerTask: goal?.metric === "requests" ? goal.perTask : requestsPerTask,
    taskHourPrice: taskHourPrice(prices, task, place.name),
  };
}

/** Reads a service's size, traffic and other work, or says why ebb could not put it to sleep. */
async function examine(found: Found, name: string, span: Span, query: AccountQuery): Promise<Examined | string> {
  const { place, reader, cluster, service, view } = found;
  if (view.desiredCount === 0) return "It runs no task now.";
  const { sources: direct, obstacle, caveat } = await entrancesOf(found);
  if (obstacle) return obstacle;
  if (view.otherIngress.length > 0)
    return `It can be called through ${view.otherIngress.join(" and ")}, which is not counted.`;
  const { queues, scalesOnQueue, unwatched } = await findQueues(reader, found, view);
  if (unwatched.length > 0) return `${unwatched.join(" ")} It would stay awake until its claim lists queues.`;
  if (direct.length + queues.length === 0)
    return "It is behind no Application or Network Load Balancer, and ebb finds no queue that it works on.";
  const scaling = await describeScaling(place.apis.appScaling, found);
  if (scalesOnQueue && scaling?.min === 0) return "It scales on its queue, and may already go to zero by itself.";

  const request = { from: span.from, now: span.to - MINUTE, direct, viaWaker: [], connections: [], cpuOf: undefined };
  const sizing = await sizingOf(found, scaling, query);
  const [requests, ...work] = await Promise.all([
    direct.length > 0 ? readTraffic(place.apis.cloudWatch, request).then((traffic) => traffic.direct) : [],
    minutesWithMessages(reader, queues, span),
    minutesComputing(reader, found, { tasks: sizing.minTasks, requests: direct }, span),
  ]);
  // A minute of other work keeps it awake as one request would.
  const worked = new Set(work.flat());
  const counts = Array.from(
    { length: (span.to - span.from) / MINUTE },
    (_, minute) => requests[minute] || Number(worked.has(minute)),
  );
  return {
    name,
    // Only requests can spill, so one that does other work is not put with its other spokes.
    family: queues.length > 0 || worked.size > counts.length * OCCASIONAL_SHARE ? name : `${cluster}/${service}`,
    spoke: place.name,
    ecs: { cluster, service },
    ...sizing,
    loadBalancer: direct[0] && elbName(direct[0].loadBalancerArn),
    caveat,
    hiddenWork: queues.length > 0 || counts.some((count, minute) => count > 0 && !requests[minute]),
    rows: { start: span.from, period: 1, counts },
  };
}

/** Reads every ECS service and its history, one at a time so as to leave the account's rate limits to others. */
export async function inputFromAccount(query: AccountQuery): Promise<AdviceInput> {
  const to = startOfMinute(query.now) - METRIC_LAG_MS;
  const from = to - query.days * DAY;
  const source: AdviceInput = { start: from, minutes: (to - from) / MINUTE, candidates: [], skipped: [], notes: [] };
  const examined: Examined[] = [];
  const internal: string[] = [];
  const databases = new Set<string>();
  for (const place of query.places) {
    query.onPlace(place.name);
    const nameOf = ({ cluster, service }: Found): string => `${cluster}/${service}@${place.name}`;
    const services = (await servicesIn(place)).filter((found) => query.wanted(nameOf(found)));
    for (const found of services) {
      const result = await examine(found, nameOf(found), { from, to }, query);
      if (typeof result === "string") source.skipped.push({ name: nameOf(found), reason: result });
      else examined.push(result);
      if (found.view.otherIngress.length > 0) internal.push(nameOf(found));
      const used = await databasesOfTask(place.apis.ecs, found.view.taskDefinition);
      for (const name of used) databases.add(`${name}@${place.name}`);
    }
  }
  source.candidates = examined;
  if (databases.size > 0)
    source.notes.push(
      `Databases are not priced, and can stop too if a claim names them: ${[...databases].join(", ")}.`,
    );
  if (internal.length > 0)
    source.notes.push(
      `Services that others call directly are not priced, and may sleep with their callers: ${internal.join(", ")}.`,
    );
  for (const [kind, text] of Object.entries(CAVEATS)) {
    const names = examined.filter(({ caveat }) => caveat === kind).map(({ name }) => name);
    if (names.length > 0) source.notes.push(`${text} ${names.join(", ")}.`);
  }
  const working = examined.filter(({ hiddenWork }) => hiddenWork).map(({ name }) => name);
  if (working.length > 0)
    source.notes.push(
      `A minute with messages, or with CPU well above its resting level, counts as a request for: ${working.join(", ")}.`,
    );
  const young = source.candidates.filter(({ rows }) => !rows.counts.slice(0, DAY / MINUTE).some(Boolean));
  if (young.length > 0) {
    const which = `${young.length} of the services had no request on the first day`;
    source.notes.push(`${which}. One that is newer than that looks quieter than it is; lower --days for it.`);
  }
  return source;
}
