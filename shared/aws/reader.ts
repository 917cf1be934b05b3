import type { CpuSeries, ScalingMetric } from "../api/hidden-work.ts";
import type { ServiceName } from "../api/names.ts";
import type { LoggedRequest, LogQuery, QueueFlow, ServiceView, Traffic, TrafficQuery } from "../api/observed.ts";
import type { SpokeApis } from "./apis.ts";
import { listCallers } from "./callers.ts";
import { type CpuQuery, readCpu } from "./cpu.ts";
import { readLoggedTraffic } from "./logged-traffic.ts";
import { readTraffic } from "./metrics.ts";
import { scalingMetrics } from "./scaling-metrics.ts";
import { describeService } from "./services.ts";
import { type RolePolicies, taskRolePolicies } from "./task-role.ts";
import { findQueueUrl, queueDepth, queueFlow } from "./work-queues.ts";

/**
 * The calls that demand sources may make. A source does not import the SDK, because its fields are part of the claim's
 * schema, which the bridge and the stacks load too.
 */
export interface SpokeReader {
  traffic(query: TrafficQuery): Promise<Traffic>;
  loggedTraffic(query: LogQuery): Promise<LoggedRequest[]>;
  service(name: ServiceName): Promise<ServiceView | undefined>;
  callers(discoveryName: string): Promise<ServiceName[]>;
  cpu(query: CpuQuery): Promise<CpuSeries>;
  scalingMetrics(name: ServiceName): Promise<ScalingMetric[]>;
  taskRole(taskDefinition: string): Promise<RolePolicies | undefined>;
  queueUrl(name: string): Promise<string | undefined>;
  queueDepth(url: string): Promise<number>;
  queueFlow(name: string, from: number, now: number): Promise<QueueFlow>;
}

export type ReaderApis = Pick<SpokeApis, "ecs" | "appScaling" | "cloudWatch" | "iam" | "logs" | "sqs">;

export function spokeReader(apis: ReaderApis): SpokeReader {
  return {
    traffic: (query) => readTraffic(apis.cloudWatch, query),
    loggedTraffic: (query) => readLoggedTraffic(apis.logs, query),
    service: (name) => describeService(apis.ecs, name),
    callers: (discoveryName) => listCallers(apis.cloudWatch, discoveryName),
    cpu: (query) => readCpu(apis.cloudWatch, query),
    scalingMetrics: (name) => scalingMetrics(apis, name),
    taskRole: (taskDefinition) => taskRolePolicies(apis, taskDefinition),
    queueUrl: (name) => findQueueUrl(apis.sqs, name),
    queueDepth: (url) => queueDepth(apis.sqs, url),
    queueFlow: (...query) => queueFlow(apis.cloudWatch, ...query),
  };
}
