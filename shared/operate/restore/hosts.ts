import type { Telemetry } from "../../api/telemetry.ts";
import type { SpokeApis } from "../../aws/apis.ts";
import { markedGroups, setDesiredCapacity } from "../../aws/groups.ts";
import { setHostStatus, stillDraining } from "../../aws/hosts.ts";

export interface HostsContext extends Pick<SpokeApis, "ecs" | "autoScaling"> {
  telemetry: Telemetry;
}

/** Brings back the hosts that ebb took from a cluster's groups with no capacity provider. The hub removes the tags. */
export async function restoreHosts({ ecs, autoScaling, telemetry }: HostsContext, cluster: string): Promise<void> {
  const groups = (await markedGroups(autoScaling)).filter(({ emptied }) => emptied?.cluster === cluster);
  for (const { name, emptied } of groups) {
    if (!emptied?.restoreTo) continue;
    telemetry.info("Putting back a group's desired capacity.", { group: name, desiredCapacity: emptied.restoreTo });
    await setDesiredCapacity(autoScaling, name, emptied.restoreTo);
  }
  // A host that the hub drained and did not get to terminate counts towards the capacity, and takes no task.
  const tags = groups.flatMap(({ draining }) => draining ?? []);
  const hosts = tags.length > 0 ? await stillDraining(ecs, cluster, tags) : [];
  if (hosts.length === 0) return;
  telemetry.info("Setting drained hosts back to ACTIVE.", { hosts });
  await setHostStatus(ecs, cluster, hosts, "ACTIVE");
}
