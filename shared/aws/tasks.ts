import { DescribeTaskDefinitionCommand, DescribeTasksCommand, ListTasksCommand, type Task } from "@aws-sdk/client-ecs";
import type { ServiceName } from "../api/names.ts";
import type { Ecs } from "./apis.ts";
import { unless } from "./replies.ts";

/** Those of the service's first 100 tasks that run and have not been asked to stop. */
export async function runningTasks(ecs: Ecs, { cluster, service: serviceName }: ServiceName): Promise<Task[]> {
  const list = ecs.send(new ListTasksCommand({ cluster, serviceName }));
  const tasks = (await unless(list, "ClusterNotFoundException", "ServiceNotFoundException"))?.taskArns;
  if (!tasks?.length) return [];
  const reply = await ecs.send(new DescribeTasksCommand({ cluster, tasks }));
  return reply.tasks?.filter(({ lastStatus }) => lastStatus === "RUNNING") ?? [];
}

/** A task's health is UNKNOWN both before its first check and if it has none, so `checked` must say which. */
export async function countHealthyTasks(ecs: Ecs, name: ServiceName, checked: boolean): Promise<number> {
  const tasks = await runningTasks(ecs, name);
  return tasks.filter(({ healthStatus }) => (checked ? healthStatus === "HEALTHY" : healthStatus !== "UNHEALTHY"))
    .length;
}

export async function hasHealthCheck(ecs: Ecs, taskDefinition: string): Promise<boolean> {
  const reply = await ecs.send(new DescribeTaskDefinitionCommand({ taskDefinition }));
  const containers = reply.taskDefinition?.containerDefinitions ?? [];
  return containers.some(({ essential, healthCheck }) => essential !== false && healthCheck);
}
