// The hosts of services with the EC2 launch type. ECS places their tasks on any host of the cluster, and starts none.

import type { ServiceName } from "../api/names.ts";
import type { GroupView } from "../api/observed.ts";
import { capacityFromTags } from "../api/restore-tags.ts";
import type { Ecs, SpokeApis } from "./apis.ts";
import { groupsMatching, groupView } from "./groups.ts";
import { containerInstancesOf, tasksMatching } from "./hosts.ts";
import { listServices } from "./inventory.ts";
import { describeServices } from "./services.ts";

interface ClusterGroups {
  /** Those with no capacity provider that have a host in the cluster, or had until ebb removed them. */
  groups: GroupView[];
  /** The instance ids of the cluster's other hosts, by container instance. */
  otherHosts: Map<string | undefined, string | undefined>;
}

export async function clusterGroups(
  { ecs, autoScaling }: Pick<SpokeApis, "ecs" | "autoScaling">,
  cluster: string,
): Promise<ClusterGroups> {
  // The hosts are read first, since a group is tagged before its hosts go.
  const hosts = await containerInstancesOf(ecs, cluster);
  const unmanaged = new Set(hosts.filter((host) => !host.capacityProviderName).map((host) => host.ec2InstanceId));
  const found = (await groupsMatching(autoScaling, { MaxRecords: 100 }))
    .map((group) => ({ view: groupView(group), ids: (group.Instances ?? []).map(({ InstanceId }) => InstanceId) }))
    .filter(({ view: { tags }, ids }) => {
      if (capacityFromTags(tags)?.cluster === cluster) return true;
      return tags.AmazonECSManaged === undefined && ids.some((id) => unmanaged.has(id));
    });
  const inGroups = new Set(found.flatMap(({ ids }) => ids));
  const others = hosts.filter((host) => !inGroups.has(host.ec2InstanceId));
  return {
    groups: found.map(({ view }) => view),
    otherHosts: new Map(others.map((host) => [host.containerInstanceArn, host.ec2InstanceId])),
  };
}

/** The first of these hosts that runs a task of the service. */
export async function hostInUse(
  ecs: Ecs,
  { cluster, service }: ServiceName,
  hosts: ClusterGroups["otherHosts"],
): Promise<string | undefined> {
  if (hosts.size === 0) return undefined;
  const tasks = await tasksMatching(ecs, { cluster, serviceName: service, desiredStatus: "RUNNING" });
  return tasks.map((task) => hosts.get(task.containerInstanceArn)).find(Boolean);
}

/** A service of the launch type that wants a task, whether or not it has one. */
export async function serviceNeedingHosts(ecs: Ecs, cluster: string): Promise<string | undefined> {
  const services = await describeServices(ecs, cluster, await listServices(ecs, cluster, "REPLICA", "EC2"));
  return [...services].find(([, { desiredCount }]) => desiredCount > 0)?.[0];
}
