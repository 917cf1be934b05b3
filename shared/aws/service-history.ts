import type { MetricDataQuery } from "@aws-sdk/client-cloudwatch";
import { metricDimension } from "../api/names.ts";
import type { MetricSource } from "../api/observed.ts";
import { MINUTE, SECOND } from "../api/time.ts";
import type { CloudWatch } from "./apis.ts";
import { completeResults, metricQuery, requestCountQuery, valuesByStep } from "./metrics.ts";

export interface ServiceHistoryQuery {
  from: number;
  steps: number;
  stepMs: number;
  direct: MetricSource[];
  viaWaker: MetricSource[];
}

/** A mean for each step: requests a minute, and healthy targets. In a group that it has joined, both include the waker. */
export type ServiceHistory = Record<"direct" | "viaWaker" | "tasks", number[]>;

function healthyHostsQuery(id: string, source: MetricSource, periodSeconds: number): MetricDataQuery {
  const namespace = source.flowDimensions ? "AWS/NetworkELB" : "AWS/ApplicationELB";
  const dimensions = {
    LoadBalancer: metricDimension(source.loadBalancerArn),
    TargetGroup: metricDimension(source.groupArn),
  };
  return metricQuery(id, { namespace, name: "HealthyHostCount", dimensions, statistic: "Average" }, periodSeconds);
}

/** Billed as two metrics for each of the service's target groups, and one for each of the waker's. */
export async function readServiceHistory(api: CloudWatch, request: ServiceHistoryQuery): Promise<ServiceHistory> {
  const { from, steps, stepMs, direct, viaWaker } = request;
  const period = stepMs / SECOND;
  const queries = [
    ...direct.map((source, index) => requestCountQuery(`direct${index}`, source, period)),
    ...viaWaker.map((source, index) => requestCountQuery(`viaWaker${index}`, source, period)),
    ...direct.map((source, index) => healthyHostsQuery(`tasks${index}`, source, period)),
  ];
  const results = await completeResults(api, queries, from, from + steps * stepMs);
  const rates = (prefix: string): number[] =>
    valuesByStep(results, prefix, request).map((count) => (count * MINUTE) / stepMs);
  // The same tasks stand behind each of a service's target groups.
  const tasks = valuesByStep(results, "tasks", request, Math.max);
  return { direct: rates("direct"), viaWaker: rates("viaWaker"), tasks };
}
