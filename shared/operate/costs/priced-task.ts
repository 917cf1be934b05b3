import { groupPool, type ServiceName } from "../../api/names.ts";
import type { ServiceView } from "../../api/observed.ts";
import type { SpokeApis } from "../../aws/apis.ts";
import { describeTaskSize } from "../../aws/inventory.ts";
import { clusterGroups } from "../../aws/launch-type.ts";
import { spotShare } from "../../aws/spot.ts";
import { ASSUMED_TASK, type PricedTask } from "../prices.ts";

/** The service's capacity providers that have hosts. */
export function poolsOf({ providers }: ServiceView): string[] {
  return providers.filter((name) => !name.startsWith("FARGATE"));
}

/** Reads what decides the price of a service's task. The share of Spot depends on how many `tasks` run. */
export async function describePricedTask(
  apis: Pick<SpokeApis, "ecs" | "autoScaling">,
  name: ServiceName,
  view: ServiceView,
  tasks: number,
): Promise<PricedTask> {
  // Of several groups, the first stands for all.
  const [group] = view.launchType === "EC2" ? (await clusterGroups(apis, name.cluster)).groups : [];
  return {
    capacity: poolsOf(view).length > 0 || view.launchType === "EC2" ? "ec2" : "fargate",
    ...(view.taskDefinition === undefined ? ASSUMED_TASK : await describeTaskSize(apis.ecs, view.taskDefinition)),
    spotShare: await spotShare(apis, name, group ? [groupPool(group.name)] : view.providers, tasks),
  };
}
