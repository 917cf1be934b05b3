import {
  type ContainerInstance,
  DescribeCapacityProvidersCommand,
  DescribeContainerInstancesCommand,
  DescribeTasksCommand,
  ListContainerInstancesCommand,
  ListTasksCommand,
  type ListTasksCommandInput,
  type Task,
  UpdateContainerInstancesStateCommand,
} from "@aws-sdk/client-ecs";
import { groupOfPool, type ServiceName } from "../api/names.ts";
import type { GroupView, HostView, ProviderView } from "../api/observed.ts";
import { isInDrainingTag } from "../api/restore-tags.ts";
import type { Ecs } from "./apis.ts";
import { listServices } from "./inventory.ts";
import { allPages, inBatches } from "./paging.ts";
import { checkFailures, required } from "./replies.ts";

// Finding out whose tasks a host runs takes up to four calls, and ECS allows an account 20 a second.
export const HOSTS_EXAMINED = 40;

/** A pool that has no capacity provider is described as one that manages nothing. */
export async function describeProviders(ecs: Ecs, names: string[]): Promise<ProviderView[]> {
  const unmanaged = { managedScaling: false, targetCapacity: 100, managedProtection: false };
  const groups = names.filter(groupOfPool).map((name) => ({ ...unmanaged, name, groupName: groupOfPool(name) }));
  const providers = await inBatches(
    names.filter((name) => name !== "FARGATE" && name !== "FARGATE_SPOT" && !groupOfPool(name)),
    10,
    async (capacityProviders) => {
      const reply = await ecs.send(new DescribeCapacityProvidersCommand({ capacityProviders }));
      checkFailures(reply.failures, "describe");
      return reply.capacityProviders;
    },
  );
  const described = providers.map(({ name, autoScalingGroupProvider: group }) => ({
    name: required(name, "capacity provider name"),
    managedScaling: group?.managedScaling?.status === "ENABLED",
    targetCapacity: group?.managedScaling?.targetCapacity ?? 100,
    managedProtection: group?.managedTerminationProtection === "ENABLED",
    // The field holds the group's ARN or its bare name.
    groupName: group?.autoScalingGroupArn?.split(":autoScalingGroupName/").at(-1),
  }));
  return [...described, ...groups];
}

export async function tasksMatching(ecs: Ecs, filter: ListTasksCommandInput): Promise<Task[]> {
  const arns = await allPages(async (nextToken?: string) => {
    const page = await ecs.send(new ListTasksCommand({ ...filter, nextToken }));
    return [page.taskArns, page.nextToken];
  });
  return inBatches(arns, 100, async (tasks) => {
    const reply = await ecs.send(new DescribeTasksCommand({ cluster: filter.cluster, tasks }));
    // A task that is listed but cannot be described yet is most likely just starting.
    const unknown = filter.desiredStatus === "RUNNING" ? (reply.failures ?? []) : [];
    return [...(reply.tasks ?? []), ...unknown.map(({ arn }): Task => ({ taskArn: arn }))];
  });
}

/** How many hosts the service's tasks occupy, by capacity provider. */
export async function hostsOccupied(ecs: Ecs, { cluster, service }: ServiceName): Promise<Record<string, number>> {
  const tasks = await tasksMatching(ecs, { cluster, serviceName: service, desiredStatus: "RUNNING" });
  const providerOfHost = new Map(tasks.map((task) => [task.containerInstanceArn, task.capacityProviderName]));
  const counts = new Map<string, number>();
  for (const [host, provider] of providerOfHost) {
    if (host && provider) counts.set(provider, (counts.get(provider) ?? 0) + 1);
  }
  return Object.fromEntries(counts);
}

async function daemonGroups(ecs: Ecs, cluster: string): Promise<Set<string>> {
  return new Set((await listServices(ecs, cluster, "DAEMON")).map((name) => `service:${name}`));
}

function taskCount(host: ContainerInstance): number {
  return (host.runningTasksCount ?? 0) + (host.pendingTasksCount ?? 0);
}

async function isBusy(ecs: Ecs, cluster: string, host: ContainerInstance, daemons: Set<string>): Promise<boolean> {
  const daemonTasks = new Set<string | undefined>();
  // A task that is still stopping is listed only under the desired status STOPPED.
  for (const desiredStatus of ["RUNNING", "STOPPED"] as const) {
    const tasks = await tasksMatching(ecs, { cluster, containerInstance: host.containerInstanceArn, desiredStatus });
    for (const task of tasks.filter((each) => each.lastStatus !== "STOPPED")) {
      if (!daemons.has(task.group ?? "")) return true;
      daemonTasks.add(task.taskArn);
    }
  }
  // The list can lag behind the count, and a task that it does not show yet may belong to any service.
  return taskCount(host) > daemonTasks.size;
}

function registeredAt(host: ContainerInstance): number {
  return host.registeredAt?.getTime() ?? 0;
}

/** The cluster's draining hosts that one of these tags names. */
export async function stillDraining(ecs: Ecs, cluster: string, tags: readonly string[]): Promise<string[]> {
  const hosts = await containerInstancesOf(ecs, cluster);
  return hosts
    .filter(
      ({ status, ec2InstanceId = "" }) =>
        status === "DRAINING" && tags.some((tag) => isInDrainingTag(tag, ec2InstanceId)),
    )
    .flatMap((host) => host.containerInstanceArn ?? []);
}

/** Newest first. */
export async function containerInstancesOf(ecs: Ecs, cluster: string): Promise<ContainerInstance[]> {
  const arns = await allPages(async (nextToken?: string) => {
    const page = await ecs.send(new ListContainerInstancesCommand({ cluster, nextToken }));
    return [page.containerInstanceArns, page.nextToken];
  });
  const instances = await inBatches(arns, 100, async (containerInstances) => {
    const reply = await ecs.send(new DescribeContainerInstancesCommand({ cluster, containerInstances }));
    checkFailures(reply.failures, "describe");
    return reply.containerInstances;
  });
  return instances.sort((one, other) => registeredAt(other) - registeredAt(one));
}

/** An instance that its group is free to terminate, though it runs tasks of something other than this service. */
export async function exposedHost(
  ecs: Ecs,
  { cluster, service }: ServiceName,
  group: GroupView | undefined,
): Promise<string | undefined> {
  const unprotected = group?.instanceIds.filter((id) => !group.protectedIds.includes(id)) ?? [];
  if (unprotected.length === 0) return undefined;
  const hosts = (await containerInstancesOf(ecs, cluster)).filter(
    (host) => unprotected.includes(host.ec2InstanceId ?? "") && taskCount(host) > 0,
  );
  if (hosts.length === 0) return undefined;
  const harmless = (await daemonGroups(ecs, cluster)).add(`service:${service}`);
  const own = await tasksMatching(ecs, { cluster, serviceName: service, desiredStatus: "RUNNING" });
  // A group's hosts all run the same daemons, so those with the most other tasks are the likeliest to run another service.
  const suspects = hosts
    .map((host) => {
      const owned = own.filter((task) => task.containerInstanceArn === host.containerInstanceArn);
      return { host, others: taskCount(host) - owned.length };
    })
    .filter(({ others }) => others > 0)
    .sort((one, other) => other.others - one.others);
  for (const { host } of suspects.slice(0, HOSTS_EXAMINED)) {
    const filter = { cluster, containerInstance: host.containerInstanceArn, desiredStatus: "RUNNING" } as const;
    if ((await tasksMatching(ecs, filter)).some((task) => !harmless.has(task.group ?? ""))) return host.ec2InstanceId;
  }
  return undefined;
}

/** One host for each of the given EC2 instances that has joined the cluster. Only the first HOSTS_EXAMINED that may be empty have their tasks read. */
export async function describeHosts(ecs: Ecs, cluster: string, instanceIds: string[]): Promise<HostView[]> {
  if (instanceIds.length === 0) return [];
  const all = await containerInstancesOf(ecs, cluster);
  const daemons = await daemonGroups(ecs, cluster);
  const hosts: HostView[] = [];
  let examined = 0;
  for (const instanceId of instanceIds) {
    // An agent that lost its state registers again. The old, empty entry must not get the instance terminated.
    const registrations = all.filter((each) => each.ec2InstanceId === instanceId);
    const [newest] = registrations;
    // ECS refuses to drain a host that is still joining, or leaving.
    if (newest?.status !== "ACTIVE" && newest?.status !== "DRAINING") continue;
    let busy = registrations.some((each) => taskCount(each) > daemons.size);
    const unexamined = !busy && ++examined > HOSTS_EXAMINED;
    for (const each of unexamined ? [] : registrations) busy ||= await isBusy(ecs, cluster, each, daemons);
    const arn = required(newest.containerInstanceArn, "containerInstanceArn");
    const instanceType = newest.attributes?.find(({ name }) => name === "ecs.instance-type")?.value;
    hosts.push({
      arn,
      instanceId,
      instanceType,
      draining: newest.status === "DRAINING",
      registeredAt: registeredAt(newest),
      busy,
      ...(unexamined && { unexamined }),
    });
  }
  return hosts;
}

export async function setHostStatus(
  ecs: Ecs,
  cluster: string,
  arns: string[],
  status: "ACTIVE" | "DRAINING",
): Promise<void> {
  const failures = await inBatches(arns, 10, async (containerInstances) => {
    return (await ecs.send(new UpdateContainerInstancesStateCommand({ cluster, containerInstances, status }))).failures;
  });
  checkFailures(failures, status === "DRAINING" ? "drain" : "reactivate");
}
