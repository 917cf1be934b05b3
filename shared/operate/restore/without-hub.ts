// Wakes what no waker stands in front of when the hub does not answer: a worker with messages, and whatever a service needs.

import { fromLocalName, localName, type ServiceName } from "../../api/names.ts";
import { mergedRecord } from "../../api/restore-record.ts";
import { readRestoreParameters } from "../../aws/restore-parameters.ts";
import { setCapacity } from "../../aws/service-capacity.ts";
import { describeService } from "../../aws/services.ts";
import type { WakerStore } from "../../store/waker-store.ts";
import { type HostsContext, restoreHosts } from "./hosts.ts";
import { judge, type UntaggedContext } from "./untagged.ts";

export interface WithoutHubContext extends UntaggedContext, HostsContext {
  wakerStore: UntaggedContext["wakerStore"] & Pick<WakerStore, "putSelfWake">;
}

async function wakeOne(context: WithoutHubContext, name: ServiceName): Promise<void> {
  const request = await judge(context, { ...name, groupArns: [] });
  if (typeof request === "string" || !request.count) return;
  const [at, desiredCount] = [context.clock.now(), request.count];
  context.telemetry.warn("The hub has not answered, so the spoke wakes the service.", request);
  context.telemetry.count("SelfWakes");
  // The log line above is the record if the table is down too.
  await context.wakerStore.putSelfWake(localName(name), { at, demandSince: at, desiredCount }).catch(() => undefined);
  await setCapacity(context, request);
  if ((await describeService(context.ecs, name))?.launchType === "EC2") await restoreHosts(context, name.cluster);
}

/** A service with no restore record is not asleep, and neither is anything that it needs. */
export async function wakeWithoutHub(context: WithoutHubContext, first: ServiceName): Promise<void> {
  const asked = new Set([localName(first)]);
  const wake = async (name: ServiceName): Promise<void> => {
    const { saved } = mergedRecord(await readRestoreParameters(context.ssm, name));
    if (!saved) return;
    const others = saved.wakesWith?.filter((other) => !asked.has(other)) ?? [];
    for (const other of others) asked.add(other);
    // One that fails must not end the invocation while the others are under way.
    const results = await Promise.allSettled([wakeOne(context, name), ...others.map(fromLocalName).map(wake)]);
    for (const result of results) if (result.status === "rejected") throw result.reason;
  };
  await wake(first);
}
