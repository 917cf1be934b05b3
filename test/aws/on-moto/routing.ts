import {
  AddTagsCommand,
  CreateListenerCommand,
  CreateRuleCommand,
  ModifyLoadBalancerAttributesCommand,
  ModifyTargetGroupAttributesCommand,
} from "@aws-sdk/client-elastic-load-balancing-v2";
import { ChangeResourceRecordSetsCommand, CreateHostedZoneCommand } from "@aws-sdk/client-route-53";
import { AssociateWebACLCommand, CreateWebACLCommand } from "@aws-sdk/client-wafv2";
import { expect, test } from "vitest";
import { FORMAT_1_TAGS, recordInTags } from "../../../shared/api/format-1-tags.ts";
import { DEFAULT_PRIORITY } from "../../../shared/api/observed.ts";
import { identityFromTags, identityTags } from "../../../shared/api/restore-tags.ts";
import { advanceDnsScan, hasFirewall } from "../../../shared/aws/dns-scan.ts";
import {
  describeListeners,
  describeQuotas,
  describeTags,
  findLoadBalancer,
  idleTimeoutMs,
} from "../../../shared/aws/load-balancers.ts";
import { tagList } from "../../../shared/aws/replies.ts";
import { createRule, deleteRule, describeRules } from "../../../shared/aws/rules.ts";
import {
  createWakerGroup,
  deleteWakerGroup,
  deregisterTargets,
  describeTargetGroup,
  describeTargets,
  findWakerGroup,
  isWakerGroupComplete,
  registerTarget,
  removeTags,
} from "../../../shared/aws/target-groups.ts";
import { createEntrance } from "./fixtures.ts";

/** ELB takes a deregistration delay of 0 to 3600 seconds. moto says the same, and refuses 3600. */
function takingLongestDelay(elb) {
  const swap = ({ Attributes = [] }, from, to) => {
    for (const [index, each] of Attributes.entries())
      if (each.Value === from) Attributes[index] = { ...each, Value: to };
  };
  return {
    async send(command) {
      swap(command.input, "3600", "3599");
      const reply = await elb.send(command);
      swap(reply, "3599", "3600");
      return reply;
    },
  };
}

export function routingTests(cloud) {
  const { apis, owner } = cloud;
  const binding = (name, tags) => createEntrance(owner, cloud.network, name, tags);
  const tagsOf = async (arn) => (await describeTags(apis.elb, [arn])).get(arn);
  const identityOf = (appGroupArn) => ({ claim: "shop/web", cluster: "edge", service: "web", appGroupArn });
  const wakerGroupFor = async (appGroupArn) => {
    await createWakerGroup(takingLongestDelay(apis.elb), identityOf(appGroupArn));
    return (await findWakerGroup(apis.elb, identityOf(appGroupArn))).arn;
  };

  test("a load balancer is found by name, with its listeners and idle timeout", async () => {
    const { loadBalancerArn, dnsName, listenerArn } = await binding("found", [
      { Key: "ebb.dev/listener", Value: "true" },
    ]);
    const DefaultActions = [
      { Type: "fixed-response", FixedResponseConfig: { StatusCode: "404", ContentType: "text/plain" } },
    ];
    await owner.elb.send(
      new CreateListenerCommand({ LoadBalancerArn: loadBalancerArn, Protocol: "HTTP", Port: 81, DefaultActions }),
    );
    const Attributes = [{ Key: "idle_timeout.timeout_seconds", Value: "25" }];
    await owner.elb.send(new ModifyLoadBalancerAttributesCommand({ LoadBalancerArn: loadBalancerArn, Attributes }));

    expect(await findLoadBalancer(apis.elb, "found")).toEqual({ arn: loadBalancerArn, dnsName });
    expect(await findLoadBalancer(apis.elb, "none")).toBeUndefined();
    expect(await describeListeners(apis.elb, loadBalancerArn)).toEqual([
      { arn: listenerArn, loadBalancerArn, tls: false, mutualTls: false, optedIn: true },
      expect.objectContaining({ optedIn: false }),
    ]);
    expect(await idleTimeoutMs(apis.elb, loadBalancerArn)).toBe(25_000);
    expect(await describeQuotas(apis.elb)).toEqual({ rules: 100, targetGroups: 100 });
  });

  test("a target group is described, and the waker joins and leaves it", async () => {
    const { loadBalancerArn, groupArn } = await binding("targets");
    expect(await describeTargetGroup(apis.elb, groupArn)).toEqual({
      arn: groupArn,
      loadBalancerArns: [loadBalancerArn],
      protocol: "HTTP",
      protocolVersion: "HTTP1",
      vpcId: cloud.network.vpcId,
      targetType: "ip",
      ipv6: false,
      healthCheck: { protocol: "HTTP", port: "traffic-port", intervalMs: 30_000, status: 200 },
    });
    const [task, waker] = [
      { id: "10.0.0.7", port: 8080 },
      { id: "10.0.0.8", port: 61_000 },
    ];
    for (const target of [task, waker]) await registerTarget(apis.elb, groupArn, target);
    expect(await describeTargets(apis.elb, groupArn)).toEqual(
      [task, waker].map((each) => ({ ...each, state: "healthy" })),
    );
    await deregisterTargets(apis.elb, groupArn, [waker]);
    expect(await describeTargets(apis.elb, groupArn)).toMatchObject([task]);
  });

  test("a waker group is created and deleted, and either may be repeated", async () => {
    const { groupArn } = await binding("waker");
    const arn = await wakerGroupFor(groupArn);
    expect(await wakerGroupFor(groupArn)).toBe(arn);
    expect(await describeTargetGroup(apis.elb, arn)).toMatchObject({ targetType: "ip", vpcId: cloud.network.vpcId });
    expect(identityFromTags(await tagsOf(arn))).toEqual(identityOf(groupArn));
    // As a crash between its two calls leaves it.
    const Attributes = [{ Key: "deregistration_delay.timeout_seconds", Value: "300" }];
    await owner.elb.send(new ModifyTargetGroupAttributesCommand({ TargetGroupArn: arn, Attributes }));
    expect(await isWakerGroupComplete(takingLongestDelay(apis.elb), arn)).toBe(false);
    await wakerGroupFor(groupArn);
    expect(await isWakerGroupComplete(takingLongestDelay(apis.elb), arn)).toBe(true);

    await deleteWakerGroup(apis.elb, arn);
    await deleteWakerGroup(apis.elb, arn);
    expect(await findWakerGroup(apis.elb, identityOf(groupArn))).toBeUndefined();
    expect(await describeTargets(apis.elb, arn)).toEqual([]);
    await deregisterTargets(apis.elb, arn, [{ id: "10.0.0.8", port: 61_000 }]);
  });

  test("an earlier release's restore record is read from the waker group's tags, and removed", async () => {
    const { groupArn } = await binding("restore");
    const arn = await wakerGroupFor(groupArn);
    const Tags = tagList({ "ebb.dev/desired-count": "3", "ebb.dev/min-capacity": "none", "ebb.dev/suspended": "none" });
    await owner.elb.send(new AddTagsCommand({ ResourceArns: [arn], Tags }));
    expect(recordInTags(await tagsOf(arn))).toEqual({ saved: { desiredCount: 3, hosts: {} } });
    await removeTags(apis.elb, arn, FORMAT_1_TAGS.saved);
    expect(await tagsOf(arn)).toEqual(identityTags(identityOf(groupArn)));
  });

  test("a rule with every kind of condition is copied ahead of itself, and the copy deleted", async () => {
    const { groupArn, listenerArn } = await binding("rules");
    await owner.elb.send(
      new CreateRuleCommand({
        ListenerArn: listenerArn,
        Priority: 100,
        Actions: [{ Type: "forward", TargetGroupArn: groupArn }],
        Conditions: [
          { Field: "path-pattern", Values: ["/shop/*"] },
          { Field: "host-header", HostHeaderConfig: { Values: ["b.example.com", "a.example.com"] } },
          { Field: "http-header", HttpHeaderConfig: { HttpHeaderName: "X-Team", Values: ["blue"] } },
          { Field: "http-request-method", HttpRequestMethodConfig: { Values: ["GET"] } },
          { Field: "query-string", QueryStringConfig: { Values: [{ Key: "v", Value: "2" }] } },
          { Field: "source-ip", SourceIpConfig: { Values: ["10.0.0.0/8"] } },
        ],
      }),
    );
    const before = await describeRules(apis.elb, listenerArn);
    expect(before).toMatchObject([
      { priority: 100, forwardsTo: [groupArn], otherActions: [] },
      { priority: DEFAULT_PRIORITY, forwardsTo: [groupArn], conditions: [] },
    ]);
    const { conditions } = before[0];
    expect(conditions).toMatchObject([
      { field: "host-header", values: ["a.example.com", "b.example.com"] },
      { field: "http-header", header: "X-Team", values: ["blue"] },
      { field: "http-request-method", values: ["GET"] },
      { field: "path-pattern", values: ["/shop/*"] },
      { field: "query-string", query: [{ key: "v", value: "2" }] },
      { field: "source-ip", values: ["10.0.0.0/8"] },
    ]);

    const rule = { listenerArn, priority: 9, conditions, wakerGroupArn: await wakerGroupFor(groupArn) };
    await createRule(apis.elb, "shop/web", rule);
    await expect(createRule(apis.elb, "shop/web", rule)).rejects.toMatchObject({ name: "PriorityInUseException" });
    const [copy] = await describeRules(apis.elb, listenerArn);
    expect([copy.priority, copy.forwardsTo, copy.conditions]).toEqual([9, [rule.wakerGroupArn], conditions]);
    expect(await tagsOf(copy.arn)).toEqual({ "ebb.dev/claim": "shop/web" });
    await deleteRule(apis.elb, copy.arn);
    await deleteRule(apis.elb, copy.arn);
    expect(await describeRules(apis.elb, listenerArn)).toEqual(before);
  });

  test("a rule's sign-in is copied ahead of the forward", async () => {
    const { groupArn, listenerArn } = await binding("sign-in");
    const UserPoolArn = "arn:aws:cognito-idp:us-east-1:123456789012:userpool/us-east-1_a";
    const AuthenticateCognitoConfig = { UserPoolArn, UserPoolClientId: "app", UserPoolDomain: "id" };
    const Actions = [
      { Type: "forward", TargetGroupArn: groupArn, Order: 20 },
      { Type: "authenticate-cognito", AuthenticateCognitoConfig, Order: 10 },
    ];
    const Conditions = [{ Field: "path-pattern", Values: ["/*"] }];
    await owner.elb.send(new CreateRuleCommand({ ListenerArn: listenerArn, Priority: 100, Actions, Conditions }));
    const [{ conditions, steps }] = await describeRules(apis.elb, listenerArn);
    const wakerGroupArn = await wakerGroupFor(groupArn);
    await createRule(apis.elb, "shop/web", { listenerArn, priority: 9, conditions, steps, wakerGroupArn });
    const [copy] = await describeRules(apis.elb, listenerArn);
    expect(copy).toMatchObject({ forwardsTo: [wakerGroupArn], otherActions: ["authenticate-cognito"], steps });
    expect(steps).toContain(UserPoolArn);
  });

  test("only aliases that evaluate target health are reported", async () => {
    const zone = await owner.route53.send(new CreateHostedZoneCommand({ Name: "example.com", CallerReference: "1" }));
    const alias = (Name, EvaluateTargetHealth) => ({
      Action: "CREATE",
      ResourceRecordSet: {
        Name,
        Type: "A",
        AliasTarget: { HostedZoneId: "Z1", DNSName: "dualstack.Edge-1.elb.example.com.", EvaluateTargetHealth },
      },
    });
    const ChangeBatch = { Changes: [alias("judged.example.com", true), alias("plain.example.com", false)] };
    await owner.route53.send(new ChangeResourceRecordSetsCommand({ HostedZoneId: zone.HostedZone.Id, ChangeBatch }));
    let scan = { loadBalancers: [{ dnsName: "edge-1.elb.example.com", judgedBy: [] }], pages: [{ of: "zones" }] };
    while (scan.pages.length > 0) scan = await advanceDnsScan(apis, scan);
    expect(scan.loadBalancers[0].judgedBy).toEqual(["the Route 53 alias judged.example.com"]);
  });

  test("a firewall is seen once it is attached", async () => {
    const { loadBalancerArn } = await binding("guarded");
    expect(await hasFirewall(apis.waf, loadBalancerArn)).toBe(false);
    const VisibilityConfig = { SampledRequestsEnabled: false, CloudWatchMetricsEnabled: false, MetricName: "acl" };
    const acl = new CreateWebACLCommand({
      Name: "acl",
      Scope: "REGIONAL",
      DefaultAction: { Allow: {} },
      VisibilityConfig,
    });
    const WebACLArn = (await owner.waf.send(acl)).Summary.ARN;
    await owner.waf.send(new AssociateWebACLCommand({ WebACLArn, ResourceArn: loadBalancerArn }));
    expect(await hasFirewall(apis.waf, loadBalancerArn)).toBe(true);
  });
}
