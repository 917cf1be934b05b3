import { isHealthyTask } from "../api/observed.ts";
import type { WakerApis } from "./apis.ts";
import { privateAddresses } from "./instances.ts";
import { describeTargets } from "./target-groups.ts";

export interface Address {
  host: string;
  port: number;
}

/** Where a target group's healthy tasks listen. */
export async function taskAddresses(
  { elb, ec2 }: Pick<WakerApis, "elb" | "ec2">,
  groupArn: string,
): Promise<Address[]> {
  const targets = (await describeTargets(elb, groupArn)).filter(isHealthyTask);
  const instanceIds = [...new Set(targets.map(({ id }) => id).filter((id) => id.startsWith("i-")))];
  const addresses = await privateAddresses(ec2, instanceIds);
  return targets.flatMap(({ id, port }) => {
    const host = id.startsWith("i-") ? addresses.get(id) : id;
    return host ? [{ host, port }] : [];
  });
}
