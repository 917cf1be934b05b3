import { DescribeTasksCommand, ListTasksCommand } from "@aws-sdk/client-ecs";
import { WAKER_SERVICE } from "../api/names.ts";
import type { Ecs } from "./apis.ts";
import { unless } from "./replies.ts";

export interface WakerTask {
  address: string;
  startedAt: number;
}

/** Those that run and have not been asked to stop. The service has far fewer tasks than one page holds. */
export async function runningWakerTasks(ecs: Ecs): Promise<WakerTask[]> {
  const { cluster, service: serviceName } = WAKER_SERVICE;
  const list = ecs.send(new ListTasksCommand({ cluster, serviceName }));
  const tasks = (await unless(list, "ClusterNotFoundException", "ServiceNotFoundException"))?.taskArns;
  if (!tasks?.length) return [];
  const reply = await ecs.send(new DescribeTasksCommand({ cluster, tasks }));
  return (reply.tasks ?? []).flatMap(({ lastStatus, startedAt, attachments = [] }) => {
    const address = attachments
      .flatMap(({ details = [] }) => details)
      .find(({ name }) => name === "privateIPv4Address");
    return lastStatus === "RUNNING" && address?.value
      ? [{ address: address.value, startedAt: startedAt?.getTime() ?? 0 }]
      : [];
  });
}
