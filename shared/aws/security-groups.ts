import {
  AuthorizeSecurityGroupIngressCommand,
  DescribeNetworkInterfacesCommand,
  DescribeSecurityGroupRulesCommand,
  RevokeSecurityGroupIngressCommand,
} from "@aws-sdk/client-ec2";
import { metricDimension } from "../api/names.ts";
import type { Ec2 } from "./apis.ts";
import { allPages } from "./paging.ts";
import { required, unless } from "./replies.ts";

export interface IngressRule {
  id: string;
  /** A security group's id, or a range of addresses. */
  source: string;
  description: string;
}

export async function ingressRules(ec2: Ec2, groupId: string): Promise<IngressRule[]> {
  const rules = await allPages(async (NextToken?: string) => {
    const Filters = [{ Name: "group-id", Values: [groupId] }];
    const page = await ec2.send(new DescribeSecurityGroupRulesCommand({ Filters, NextToken }));
    return [page.SecurityGroupRules, page.NextToken];
  });
  return rules
    .filter(({ IsEgress }) => !IsEgress)
    .map((rule) => ({
      id: required(rule.SecurityGroupRuleId, "SecurityGroupRuleId"),
      source: rule.ReferencedGroupInfo?.GroupId ?? rule.CidrIpv4 ?? "",
      description: rule.Description ?? "",
    }));
}

export async function addIngressRule(
  ec2: Ec2,
  GroupId: string,
  { source, description: Description }: Omit<IngressRule, "id">,
  ports: { from: number; to: number },
): Promise<void> {
  const from = source.startsWith("sg-")
    ? { UserIdGroupPairs: [{ GroupId: source, Description }] }
    : { IpRanges: [{ CidrIp: source, Description }] };
  const IpPermissions = [{ IpProtocol: "tcp", FromPort: ports.from, ToPort: ports.to, ...from }];
  const added = ec2.send(new AuthorizeSecurityGroupIngressCommand({ GroupId, IpPermissions }));
  await unless(added, "InvalidPermission.Duplicate");
}

export async function removeIngressRule(ec2: Ec2, GroupId: string, { id }: IngressRule): Promise<void> {
  const removed = ec2.send(new RevokeSecurityGroupIngressCommand({ GroupId, SecurityGroupRuleIds: [id] }));
  await unless(removed, "InvalidSecurityGroupRuleId.NotFound");
}

/** The private addresses of a load balancer's nodes. Only its network interfaces' description leads to them. */
export async function loadBalancerAddresses(ec2: Ec2, arn: string): Promise<string[]> {
  const interfaces = await allPages(async (NextToken?: string) => {
    const Filters = [{ Name: "description", Values: [`ELB ${metricDimension(arn)}`] }];
    const page = await ec2.send(new DescribeNetworkInterfacesCommand({ Filters, NextToken }));
    return [page.NetworkInterfaces, page.NextToken];
  });
  // Anybody can give an interface that description, but only AWS can make one that it manages.
  return interfaces
    .filter(({ RequesterManaged }) => RequesterManaged)
    .flatMap(({ PrivateIpAddresses = [] }) => PrivateIpAddresses.flatMap((each) => each.PrivateIpAddress ?? []));
}
