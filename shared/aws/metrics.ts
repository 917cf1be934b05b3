import {
  GetMetricDataCommand,
  ListMetricsCommand,
  type MetricDataQuery,
  type MetricDataResult,
} from "@aws-sdk/client-cloudwatch";
import { metricDimension } from "../api/names.ts";
import type { Metric, MetricSource, Traffic, TrafficQuery } from "../api/observed.ts";
import { MINUTE, startOfMinute } from "../api/time.ts";
import type { CloudWatch } from "./apis.ts";
import { allPages } from "./paging.ts";

const ALB = "AWS/ApplicationELB";
const NLB = "AWS/NetworkELB";
// Weeks of history in one reply could outlast the call's timeout.
const POINTS_PER_PAGE = 10_080;

// No unit is given: a wrong one returns nothing, which would look like silence.
export function metricQuery(Id: string, series: Metric, Period: number): MetricDataQuery {
  const Dimensions = Object.entries(series.dimensions).map(([Name, Value]) => ({ Name, Value }));
  const Metric = { Namespace: series.namespace, MetricName: series.name, Dimensions };
  return { Id, MetricStat: { Metric, Period, Stat: series.statistic } };
}

/** For a Network Load Balancer, a new flow stands for a request. */
export function requestCountQuery(id: string, source: MetricSource, periodSeconds: number): MetricDataQuery {
  const dimensions = {
    LoadBalancer: metricDimension(source.loadBalancerArn),
    TargetGroup: metricDimension(source.groupArn),
  };
  const series = source.flowDimensions
    ? { namespace: NLB, name: "NewFlowCount", dimensions: source.flowDimensions }
    : { namespace: ALB, name: "RequestCount", dimensions };
  return metricQuery(id, { ...series, statistic: "Sum" }, periodSeconds);
}

/**
 * The guide does not say which dimensions go with TargetGroup, and wrong ones would look like silence. So this takes
 * the ones that CloudWatch lists, or else counts the whole load balancer.
 */
export async function flowDimensions(
  api: CloudWatch,
  { loadBalancerArn, groupArn }: MetricSource,
): Promise<Record<string, string>> {
  const Dimensions = [{ Name: "TargetGroup", Value: metricDimension(groupArn) }];
  const { Metrics = [] } = await api.send(
    new ListMetricsCommand({ Namespace: NLB, MetricName: "NewFlowCount", Dimensions }),
  );
  const listed = Metrics.map((metric) =>
    Object.fromEntries((metric.Dimensions ?? []).map(({ Name, Value }) => [Name, Value])),
  );
  return listed.find((each) => !each.AvailabilityZone) ?? { LoadBalancer: metricDimension(loadBalancerArn) };
}

function connectionQueries({ loadBalancerArn, flowDimensions: flows }: MetricSource, index: number): MetricDataQuery[] {
  const [namespace, dimensions] = flows ? [NLB, flows] : [ALB, { LoadBalancer: metricDimension(loadBalancerArn) }];
  const [active, opened] = flows
    ? ["ActiveFlowCount", "NewFlowCount"]
    : ["ActiveConnectionCount", "NewConnectionCount"];
  return [
    metricQuery(`active${index}`, { namespace, name: active, dimensions, statistic: flows ? "Maximum" : "Sum" }, 60),
    metricQuery(`opened${index}`, { namespace, name: opened, dimensions, statistic: "Sum" }, 60),
  ];
}

function queriesFor({ direct, viaWaker, connections, cpuOf }: TrafficQuery): MetricDataQuery[] {
  const cpu = (cpuOf ? [cpuOf] : []).map(({ cluster, service }) => {
    const dimensions = { ClusterName: cluster, ServiceName: service };
    return metricQuery("cpu", { namespace: "AWS/ECS", name: "CPUUtilization", dimensions, statistic: "Average" }, 60);
  });
  return [
    ...direct.map((source, index) => requestCountQuery(`direct${index}`, source, 60)),
    ...viaWaker.map((source, index) => requestCountQuery(`waker${index}`, source, 60)),
    ...connections.flatMap(connectionQueries),
    ...cpu,
  ];
}

/** Throws unless every series came back complete: a partial answer must never be read as quiet. */
export async function completeResults(
  api: CloudWatch,
  queries: MetricDataQuery[],
  start: number,
  end: number,
): Promise<MetricDataResult[]> {
  const results = await allPages(async (NextToken?: string) => {
    const page = await api.send(
      new GetMetricDataCommand({
        MetricDataQueries: queries,
        StartTime: new Date(start),
        EndTime: new Date(end),
        MaxDatapoints: POINTS_PER_PAGE,
        NextToken,
      }),
    );
    const [warning] = [page, ...(page.MetricDataResults ?? [])].flatMap((part) => part.Messages ?? []);
    if (warning) throw new Error(`CloudWatch warned: ${warning.Code} ${warning.Value}`);
    return [page.MetricDataResults, page.NextToken];
  });
  for (const { Id } of queries) {
    const statuses = results.filter((result) => result.Id === Id).map((result) => result.StatusCode ?? "no status");
    // PartialData is normal on any page but a series' last.
    const broken = statuses.find(
      (status, page) => status !== "Complete" && (status !== "PartialData" || page === statuses.length - 1),
    );
    if (broken || statuses.length === 0)
      throw new Error(`CloudWatch's answer was not complete: ${broken ?? "no result"}.`);
  }
  return results;
}

/**
 * Combines the series whose ids start with `prefix` into one value for each step. A step with no point is zero, because
 * a quiet load balancer and an empty target group report none.
 */
export function valuesByStep(
  results: MetricDataResult[],
  prefix: string,
  { from, steps, stepMs }: { from: number; steps: number; stepMs: number },
  combine = (before: number, value: number): number => before + value,
): number[] {
  const values = new Array<number>(steps).fill(0);
  for (const { Timestamps = [], Values = [] } of results.filter(({ Id }) => Id?.startsWith(prefix))) {
    for (const [point, time] of Timestamps.entries()) {
      const step = Math.floor((time.getTime() - from) / stepMs);
      if (step in values) values[step] = combine(values[step] ?? 0, Values[point] ?? 0);
    }
  }
  return values;
}

export async function readTraffic(api: CloudWatch, request: TrafficQuery): Promise<Traffic> {
  const { from, historyFrom } = request;
  const recent = startOfMinute(from);
  const start = Math.min(recent, startOfMinute(historyFrom ?? from));
  const end = startOfMinute(request.now) + MINUTE;
  const results = await completeResults(api, queriesFor(request), start, end);
  const byMinute = (prefix: string): number[] =>
    valuesByStep(results, prefix, { from: start, steps: (end - start) / MINUTE, stepMs: MINUTE });
  const cpu = results
    .filter(({ Id }) => Id === "cpu")
    .flatMap(({ Timestamps = [], Values = [] }) => Values.filter((_, point) => Number(Timestamps[point]) >= recent));
  const [direct, viaWaker] = [byMinute("direct"), byMinute("waker")];
  const counts = (): number[] => direct.map((count, minute) => count + (viaWaker[minute] ?? 0));
  return {
    start: recent,
    direct: direct.slice((recent - start) / MINUTE),
    viaWaker: viaWaker.slice((recent - start) / MINUTE),
    ...(historyFrom !== undefined && { history: { start, counts: counts() } }),
    connections: {
      active: byMinute("active").slice((recent - start) / MINUTE),
      opened: byMinute("opened").slice((recent - start) / MINUTE),
    },
    meanCpuPercent: cpu.length > 0 ? cpu.reduce((sum, value) => sum + value) / cpu.length : undefined,
  };
}
