import type { CpuSeries } from "../api/hidden-work.ts";
import type { ServiceName } from "../api/names.ts";
import type { MetricSource } from "../api/observed.ts";
import { MINUTE, SECOND } from "../api/time.ts";
import type { CloudWatch } from "./apis.ts";
import { completeResults, metricQuery, requestCountQuery, valuesByStep } from "./metrics.ts";

export interface CpuQuery {
  service: ServiceName;
  /** Each is billed as one more metric. */
  requests: MetricSource[];
  from: number;
  to: number;
  stepMs: number;
}

export async function readCpu(api: CloudWatch, { service, requests, from, to, stepMs }: CpuQuery): Promise<CpuSeries> {
  const start = Math.floor(from / stepMs) * stepMs;
  const span = { from: start, steps: Math.ceil((to - start) / stepMs), stepMs };
  const dimensions = { ClusterName: service.cluster, ServiceName: service.service };
  const cpu = { namespace: "AWS/ECS", name: "CPUUtilization", dimensions, statistic: "Average" } as const;
  const queries = [
    metricQuery("cpu", cpu, stepMs / SECOND),
    ...requests.map((source, index) => requestCountQuery(`requests${index}`, source, stepMs / SECOND)),
  ];
  const results = await completeResults(api, queries, start, start + span.steps * stepMs);
  return {
    start,
    stepMs,
    // A point of 0% must not look like no point.
    cpu: valuesByStep(results, "cpu", span, (_, value) => Math.max(value, Number.EPSILON)),
    requestsPerMinute: valuesByStep(results, "requests", span).map((count) => (count * MINUTE) / stepMs),
  };
}
