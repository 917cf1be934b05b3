import {
  type ContainerDefinition,
  DescribeTaskDefinitionCommand,
  type LaunchType,
  ListClustersCommand,
  ListServicesCommand,
  type SchedulingStrategy,
} from "@aws-sdk/client-ecs";
import { lastSegment } from "../api/names.ts";
import type { Ecs } from "./apis.ts";
import { allPages } from "./paging.ts";
import { required } from "./replies.ts";

export interface TaskSize {
  /** 1,024 units are one vCPU. Zero when a task on EC2 reserves none. */
  cpu: number;
  /** In MiB. */
  memory: number;
  arm: boolean;
}

export async function listClusters(ecs: Ecs): Promise<string[]> {
  const arns = await allPages(async (nextToken?: string) => {
    const page = await ecs.send(new ListClustersCommand({ maxResults: 100, nextToken }));
    return [page.clusterArns, page.nextToken];
  });
  return arns.map(lastSegment);
}

export async function listServices(
  ecs: Ecs,
  cluster: string,
  schedulingStrategy?: SchedulingStrategy,
  launchType?: LaunchType,
): Promise<string[]> {
  const arns = await allPages(async (nextToken?: string) => {
    const page = await ecs.send(
      new ListServicesCommand({ cluster, schedulingStrategy, launchType, maxResults: 100, nextToken }),
    );
    return [page.serviceArns, page.nextToken];
  });
  return arns.map(lastSegment);
}

/** What one task reserves. On EC2 the task's own size is optional, and its containers' count instead. */
export async function describeTaskSize(ecs: Ecs, taskDefinition: string): Promise<TaskSize> {
  const reply = await ecs.send(new DescribeTaskDefinitionCommand({ taskDefinition }));
  const { cpu, memory, containerDefinitions = [], runtimePlatform } = required(reply.taskDefinition, "taskDefinition");
  const sum = (part: (container: ContainerDefinition) => number | undefined): number =>
    containerDefinitions.reduce((total, container) => total + (part(container) ?? 0), 0);
  return {
    cpu: Number(cpu) || sum((container) => container.cpu),
    memory: Number(memory) || sum((container) => container.memoryReservation ?? container.memory),
    arm: runtimePlatform?.cpuArchitecture === "ARM64",
  };
}
