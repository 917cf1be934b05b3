import { CreateSecurityGroupCommand } from "@aws-sdk/client-ec2";
import {
  CreateLoadBalancerCommand,
  DeleteLoadBalancerCommand,
  SetSecurityGroupsCommand,
} from "@aws-sdk/client-elastic-load-balancing-v2";
import { expect, test } from "vitest";
import { updateIngress } from "../../../shared/agent/ingress.ts";
import { WAKER_PORTS } from "../../../shared/api/names.ts";
import { addIngressRule, ingressRules, loadBalancerAddresses } from "../../../shared/aws/security-groups.ts";

export function ingressTests(cloud) {
  const { apis, owner } = cloud;

  test("the waker's group follows the listed load balancers' groups, and keeps the stack's rules", async () => {
    const { vpcId, subnets: Subnets } = cloud.network;
    const ids = [];
    for (const GroupName of ["waker", "first", "second", "unlisted"]) {
      const create = new CreateSecurityGroupCommand({ GroupName, Description: GroupName, VpcId: vpcId });
      ids.push((await owner.ec2.send(create)).GroupId);
    }
    const [groupId, first, second, unlisted] = ids;
    const create = async (Name, group) =>
      (await owner.elb.send(new CreateLoadBalancerCommand({ Name, Subnets, SecurityGroups: [group] }))).LoadBalancers;
    const [{ LoadBalancerArn }] = await create("admitted", first);
    await create("not-admitted", unlisted);
    await addIngressRule(apis.ec2, groupId, { source: groupId, description: "Waker to waker" }, WAKER_PORTS);
    const admitted = async () => {
      await updateIngress(apis, { groupId, vpcId, loadBalancers: ["admitted", "not-made-yet"] }, { info() {} });
      return new Set((await ingressRules(apis.ec2, groupId)).map(({ source }) => source));
    };

    expect(await admitted()).toEqual(new Set([groupId, first]));
    await owner.elb.send(new SetSecurityGroupsCommand({ LoadBalancerArn, SecurityGroups: [second] }));
    expect(await admitted()).toEqual(new Set([groupId, second]));
    await owner.elb.send(new DeleteLoadBalancerCommand({ LoadBalancerArn }));
    expect(await admitted()).toEqual(new Set([groupId]));
    expect(await loadBalancerAddresses(apis.ec2, LoadBalancerArn)).toEqual([]);
  });
}
