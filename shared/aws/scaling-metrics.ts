import { DescribeScalingPoliciesCommand } from "@aws-sdk/client-application-auto-scaling";
import type { Dimension } from "@aws-sdk/client-cloudwatch";
import type { ScalingMetric } from "../api/hidden-work.ts";
import type { ServiceName } from "../api/names.ts";
import { alarmsMatching } from "./alarms.ts";
import type { SpokeApis } from "./apis.ts";
import { allPages, inBatches } from "./paging.ts";
import { resourceId } from "./scaling.ts";

interface Named {
  Namespace?: string;
  Dimensions?: Dimension[];
}

/** An alarm and a customized metric have the same shape: one metric, or metric math. */
interface Measure extends Named {
  Metrics?: { MetricStat?: { Metric?: Named }; Expression?: string; AccountId?: string }[];
}

function scalingMetric({ Namespace = "", Dimensions = [] }: Named, account?: string): ScalingMetric {
  return { namespace: Namespace, queue: Dimensions.find(({ Name }) => Name === "QueueName")?.Value, account };
}

function metricsOf({ Metrics, ...plain }: Measure): ScalingMetric[] {
  if (!Metrics?.length) return [scalingMetric(plain)];
  // A Metrics Insights query names its metrics in its text.
  return Metrics.map(({ MetricStat, Expression = "", AccountId }) =>
    scalingMetric(MetricStat?.Metric ?? { Namespace: /AWS\/\w+/.exec(Expression)?.[0] }, AccountId),
  );
}

/** Those of its step policies' alarms, and its target tracking policies' customized metrics. */
export async function scalingMetrics(
  { appScaling, cloudWatch }: Pick<SpokeApis, "appScaling" | "cloudWatch">,
  name: ServiceName,
): Promise<ScalingMetric[]> {
  const policies = await allPages(async (NextToken?: string) => {
    const ofService = { ServiceNamespace: "ecs", ResourceId: resourceId(name), NextToken } as const;
    const page = await appScaling.send(new DescribeScalingPoliciesCommand(ofService));
    return [page.ScalingPolicies, page.NextToken];
  });
  const tracked = policies.flatMap(
    (policy) => policy.TargetTrackingScalingPolicyConfiguration?.CustomizedMetricSpecification ?? [],
  );
  const alarmNames = policies
    .filter(({ PolicyType }) => PolicyType === "StepScaling")
    .flatMap(({ Alarms = [] }) => Alarms.flatMap(({ AlarmName }) => AlarmName ?? []));
  const alarms = await inBatches(alarmNames, 100, (AlarmNames) => alarmsMatching(cloudWatch, { AlarmNames }));
  return [...tracked, ...alarms].flatMap(metricsOf);
}
