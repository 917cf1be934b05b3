import type * as Sdk from "@aws-sdk/client-ec2";
import type { Operations, Reply } from "./api.ts";
import type { CapacityProvider } from "./capacity-provider.ts";
import { privateAddress } from "./task.ts";

export function ec2Api(providers: ReadonlyMap<string, CapacityProvider>): Operations {
  return {
    DescribeInstances({ Filters = [] }: Sdk.DescribeInstancesCommandInput): Reply<Sdk.DescribeInstancesCommandOutput> {
      const wanted = Filters.find(({ Name }) => Name === "instance-id")?.Values;
      const ids = [...providers.values()].flatMap(({ hosts }) => [...hosts.keys()]);
      const Instances = ids
        .filter((id) => wanted?.includes(id) ?? true)
        .map((InstanceId) => ({ InstanceId, PrivateIpAddress: privateAddress(InstanceId) }));
      return { Reservations: [{ Instances }] };
    },
  };
}
