import { ListMetricsCommand } from "@aws-sdk/client-cloudwatch";
import type { ServiceName } from "../api/names.ts";
import type { CloudWatch } from "./apis.ts";
import { allPages } from "./paging.ts";

/** The services whose Service Connect proxy has called this discovery name, in any namespace, in the last two weeks. */
export async function listCallers(api: CloudWatch, discoveryName: string): Promise<ServiceName[]> {
  const Dimensions = [{ Name: "TargetDiscoveryName", Value: discoveryName }, { Name: "ServiceName" }];
  const metrics = await allPages(async (NextToken?: string) => {
    const page = await api.send(new ListMetricsCommand({ Namespace: "AWS/ECS", Dimensions, NextToken }));
    return [page.Metrics, page.NextToken];
  });
  return metrics.flatMap((metric) => {
    const dimension = (name: string): string | undefined => metric.Dimensions?.find(({ Name }) => Name === name)?.Value;
    const [cluster, service] = [dimension("ClusterName"), dimension("ServiceName")];
    return cluster && service ? { cluster, service } : [];
  });
}
