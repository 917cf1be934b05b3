import {
  CreateTargetGroupCommand,
  DeleteTargetGroupCommand,
  DeregisterTargetsCommand,
  DescribeTargetGroupAttributesCommand,
  DescribeTargetGroupsCommand,
  type DescribeTargetGroupsCommandInput,
  DescribeTargetHealthCommand,
  ModifyTargetGroupAttributesCommand,
  RegisterTargetsCommand,
  RemoveTagsCommand,
  type TargetGroup,
} from "@aws-sdk/client-elastic-load-balancing-v2";
import { WAKER_PORTS, wakerGroupName } from "../api/names.ts";
import type { TargetGroupView, TargetView } from "../api/observed.ts";
import { identityTags, type WakerIdentity } from "../api/restore-tags.ts";
import type { GroupSettings } from "../api/route.ts";
import { SECOND } from "../api/time.ts";
import type { Elb } from "./apis.ts";
import { allPages } from "./paging.ts";
import { required, tagList, tagMap, unless } from "./replies.ts";

const NOT_FOUND = "TargetGroupNotFoundException";

function groupView(group: TargetGroup): TargetGroupView {
  return {
    arn: required(group.TargetGroupArn, "TargetGroupArn"),
    loadBalancerArns: group.LoadBalancerArns ?? [],
    protocol: group.Protocol,
    protocolVersion: group.ProtocolVersion,
    vpcId: group.VpcId,
    targetType: group.TargetType,
    ipv6: group.IpAddressType === "ipv6",
    healthCheck: {
      protocol: group.HealthCheckProtocol ?? "HTTP",
      port: group.HealthCheckPort ?? "traffic-port",
      intervalMs: (group.HealthCheckIntervalSeconds ?? 30) * SECOND,
      // The first of a list or a range.
      status: Number.parseInt(group.Matcher?.GrpcCode ?? group.Matcher?.HttpCode ?? "200", 10),
    },
  };
}

async function findGroup(elb: Elb, filter: DescribeTargetGroupsCommandInput): Promise<TargetGroupView | undefined> {
  const group = (await unless(elb.send(new DescribeTargetGroupsCommand(filter)), NOT_FOUND))?.TargetGroups?.[0];
  return group && groupView(group);
}

export async function listTargetGroups(elb: Elb): Promise<TargetGroupView[]> {
  const groups = await allPages(async (Marker?: string) => {
    const page = await elb.send(new DescribeTargetGroupsCommand({ Marker, PageSize: 400 }));
    return [page.TargetGroups, page.NextMarker];
  });
  return groups.map(groupView);
}

export function describeTargetGroup(elb: Elb, arn: string): Promise<TargetGroupView | undefined> {
  return findGroup(elb, { TargetGroupArns: [arn] });
}

export function findWakerGroup(elb: Elb, identity: WakerIdentity): Promise<TargetGroupView | undefined> {
  return findGroup(elb, { Names: [wakerGroupName(identity.claim, identity, identity.appGroupArn)] });
}

/** A group that is gone has none. */
export async function describeTargets(elb: Elb, TargetGroupArn: string): Promise<TargetView[]> {
  const reply = await unless(elb.send(new DescribeTargetHealthCommand({ TargetGroupArn })), NOT_FOUND);
  return (reply?.TargetHealthDescriptions ?? []).map(({ Target, TargetHealth }) => ({
    id: required(Target?.Id, "target id"),
    port: Target?.Port ?? 0,
    // A Network Load Balancer also has `unhealthy.draining`.
    state: TargetHealth?.State?.split(".").at(-1) ?? "unavailable",
  }));
}

type Target = Pick<TargetView, "id" | "port">;

export async function registerTarget(elb: Elb, TargetGroupArn: string, { id, port }: Target): Promise<void> {
  await elb.send(new RegisterTargetsCommand({ TargetGroupArn, Targets: [{ Id: id, Port: port }] }));
}

export async function deregisterTargets(elb: Elb, TargetGroupArn: string, targets: readonly Target[]): Promise<void> {
  const Targets = targets.map(({ id, port }) => ({ Id: id, Port: port }));
  await unless(elb.send(new DeregisterTargetsCommand({ TargetGroupArn, Targets })), NOT_FOUND);
}

export async function groupAttributes(elb: Elb, TargetGroupArn: string): Promise<Record<string, string>> {
  return tagMap((await elb.send(new DescribeTargetGroupAttributesCommand({ TargetGroupArn }))).Attributes);
}

// The longest there is, so that the waker's leaving is never harder on a connection than the service's deployments are.
const DRAIN = { Key: "deregistration_delay.timeout_seconds", Value: "3600" };

export async function isWakerGroupComplete(elb: Elb, arn: string): Promise<boolean> {
  return (await groupAttributes(elb, arn))[DRAIN.Key] === DRAIN.Value;
}

/** Those of the waker's own group, for a service whose group has these. */
export function wakerGroupSettings({ protocol }: GroupSettings): GroupSettings {
  const healthCheck = protocol.tls ? "HTTPS" : "HTTP";
  // 12 is what gRPC's default check expects.
  const healthyStatus = protocol.kind === "grpc" ? 12 : 200;
  return { protocol: { ...protocol, healthCheck }, healthyStatus, checkIntervalMs: 30 * SECOND };
}

/** Safe to repeat after a crash between its calls. */
export async function createWakerGroup(elb: Elb, identity: WakerIdentity): Promise<void> {
  const existing = await findWakerGroup(elb, identity);
  const create = async (): Promise<string> => {
    const app = required(await describeTargetGroup(elb, identity.appGroupArn), "target group of the service");
    const Protocol = app.protocol === "HTTPS" ? "HTTPS" : "HTTP";
    const reply = await elb.send(
      new CreateTargetGroupCommand({
        Name: wakerGroupName(identity.claim, identity, identity.appGroupArn),
        TargetType: "ip",
        VpcId: app.vpcId,
        Port: WAKER_PORTS.from,
        Protocol,
        ProtocolVersion: app.protocolVersion,
        HealthCheckProtocol: Protocol,
        HealthyThresholdCount: 2,
        Tags: tagList(identityTags(identity)),
      }),
    );
    return required(reply.TargetGroups?.[0]?.TargetGroupArn, "TargetGroupArn");
  };
  const TargetGroupArn = existing?.arn ?? (await create());
  await elb.send(new ModifyTargetGroupAttributesCommand({ TargetGroupArn, Attributes: [DRAIN] }));
}

export async function deleteWakerGroup(elb: Elb, TargetGroupArn: string): Promise<void> {
  await unless(elb.send(new DeleteTargetGroupCommand({ TargetGroupArn })), NOT_FOUND);
}

export async function removeTags(elb: Elb, arn: string, TagKeys: string[]): Promise<void> {
  await unless(elb.send(new RemoveTagsCommand({ ResourceArns: [arn], TagKeys })), NOT_FOUND);
}
