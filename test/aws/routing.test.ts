import { describe, expect, test } from "vitest";
import { dnsScanSchema } from "../../shared/api/dns-scan.ts";
import { advanceDnsScan } from "../../shared/aws/dns-scan.ts";
import { describeListeners, describeQuotas, describeTags } from "../../shared/aws/load-balancers.ts";
import { createRule, describeRules } from "../../shared/aws/rules.ts";
import { describeTargetGroup, describeTargets } from "../../shared/aws/target-groups.ts";
import { taskAddresses } from "../../shared/aws/task-addresses.ts";
import { awsError, fake } from "./fake.ts";

describe("rules", () => {
  const rule = (fields) => ({ RuleArn: "r", Priority: "1", ...fields });
  const viewOf = async (fields) => (await describeRules(fake({ DescribeRules: [{ Rules: [rule(fields)] }] }), "l"))[0];
  const forward = (weights) => ({
    Type: "forward",
    ForwardConfig: {
      TargetGroups: Object.entries(weights).map(([TargetGroupArn, Weight]) => ({ TargetGroupArn, Weight })),
    },
  });
  const copy = (elb, conditions) =>
    createRule(elb, "shop/web", { listenerArn: "l", priority: 1, conditions, wakerGroupArn: "w" });

  test("come from every page, in numeric order", async () => {
    const elb = fake({
      DescribeRules: [{ Rules: [rule({ Priority: "10" })], NextMarker: "m" }, { Rules: [rule({ Priority: "9" })] }],
    });
    expect((await describeRules(elb, "l")).map(({ priority }) => priority)).toEqual([9, 10]);
    expect(elb.calls[1].input.Marker).toBe("m");
  });

  test("are none when the listener has gone, and unknown when throttled", async () => {
    const elb = fake({ DescribeRules: [awsError("ListenerNotFoundException"), awsError("Throttling")] });
    expect(await describeRules(elb, "l")).toEqual([]);
    await expect(describeRules(elb, "l")).rejects.toThrow("Throttling");
  });

  test("send nothing to a group of weight zero, unless it is the only one", async () => {
    expect(await viewOf({ Actions: [forward({ a: 0, b: 5 })] })).toMatchObject({
      forwardsTo: ["b"],
      groups: ["a", "b"],
    });
    expect(await viewOf({ Actions: [forward({ a: 0 })] })).toMatchObject({ forwardsTo: ["a"] });
  });

  test("show authentication and rewrites", async () => {
    const fields = {
      Actions: [{ Type: "authenticate-oidc" }, forward({ a: 1 })],
      Transforms: [{ Type: "url-rewrite" }],
    };
    expect((await viewOf(fields)).otherActions).toEqual(["authenticate-oidc", "url-rewrite"]);
  });

  test("are copied with each value once, though ELB describes it twice", async () => {
    const host = { Field: "host-header", HostHeaderConfig: { Values: ["a.example.com"] } };
    const path = { Field: "path-pattern", PathPatternConfig: { RegexValues: ["^/a"] } };
    const described = [
      { ...host, Values: ["a.example.com"] },
      { ...path, Values: [], RegexValues: ["^/a"] },
    ];
    const elb = fake({ CreateRule: [{}] });
    await copy(elb, (await viewOf({ Conditions: described })).conditions);
    expect(elb.calls[0].input.Conditions).toEqual([host, path]);
  });

  test("are not copied without a condition that ebb does not know, which would let more in", async () => {
    const { conditions } = await viewOf({ Conditions: [{ Field: "geo" }] });
    await expect(copy(fake({}), conditions)).rejects.toThrow("A geo condition cannot be copied.");
  });
});

describe("targets", () => {
  const group = (...targets) => {
    const TargetHealthDescriptions = targets.map(([Id, Port, State]) => ({
      Target: { Id, Port },
      TargetHealth: { State },
    }));
    return fake({ DescribeTargetHealth: [{ TargetHealthDescriptions }] });
  };

  test("serve only if they are healthy, and are not the waker", async () => {
    const states = ["initial", "healthy", "unhealthy", "draining", "unused", "unavailable"];
    const elb = group(...states.map((state, index) => [`10.0.0.${index}`, 80, state]), ["10.0.1.1", 61_000, "healthy"]);
    expect(await taskAddresses({ elb }, "g")).toEqual([{ host: "10.0.0.1", port: 80 }]);
  });

  test("on a host are found at its address, even on one of the waker's ports", async () => {
    const Instances = [{ InstanceId: "i-1", PrivateIpAddress: "10.0.0.9" }];
    const ec2 = fake({ DescribeInstances: [{ Reservations: [{ Instances }] }] });
    const elb = group(["i-1", 61_000, "healthy"], ["i-gone", 32_768, "healthy"]);
    expect(await taskAddresses({ elb, ec2 }, "g")).toEqual([{ host: "10.0.0.9", port: 61_000 }]);
  });

  test("that drain from a Network Load Balancer are draining, healthy or not", async () => {
    expect(await describeTargets(group(["10.0.0.1", 80, "unhealthy.draining"]), "g")).toMatchObject([
      { state: "draining" },
    ]);
  });

  test.each([
    [{ HttpCode: "204,200" }, 204],
    [{ HttpCode: "300-399" }, 300],
    [{ GrpcCode: "0-99" }, 0],
  ])("pass a health check for %j with %i", async (Matcher, status) => {
    const elb = fake({ DescribeTargetGroups: [{ TargetGroups: [{ TargetGroupArn: "g", Matcher }] }] });
    expect((await describeTargetGroup(elb, "g")).healthCheck.status).toBe(status);
  });
});

test("listeners come from every page, and mutual TLS counts in either mode", async () => {
  const listener = (Mode) => ({ ListenerArn: Mode, Protocol: "HTTPS", MutualAuthentication: { Mode } });
  const elb = fake({
    DescribeListeners: [
      { Listeners: [listener("off")], NextMarker: "m" },
      { Listeners: ["verify", "passthrough"].map(listener) },
    ],
    DescribeTags: [{}],
  });
  expect(await describeListeners(elb, "lb")).toMatchObject(
    [false, true, true].map((mutualTls) => ({ tls: true, mutualTls })),
  );
});

test("tags are asked for twenty resources at a time", async () => {
  const elb = fake({
    DescribeTags: ({ ResourceArns }) => ({ TagDescriptions: ResourceArns.map((ResourceArn) => ({ ResourceArn })) }),
  });
  expect((await describeTags(elb, [..."abcdefghijklmnopqrstu"])).size).toBe(21);
  expect(elb.calls.map(({ input }) => input.ResourceArns.length)).toEqual([20, 1]);
});

test("a raised quota is found on a later page", async () => {
  const Limits = [{ Name: "rules-per-application-load-balancer", Max: "200" }];
  expect(await describeQuotas(fake({ DescribeAccountLimits: [{ NextMarker: "m" }, { Limits }] }))).toEqual({
    rules: 200,
    targetGroups: 100,
  });
});

/** What judges one load balancer, with the scan stored and read back between pages. */
async function judgesFrom(apis, first) {
  const loadBalancer = { arn: "ga/443/alb", dnsName: "edge", judgedBy: [], firewall: false };
  let scan = { startedAt: 0, loadBalancers: [loadBalancer], pages: [{ of: first }] };
  while (scan.pages.length > 0) scan = dnsScanSchema.parse(await advanceDnsScan(apis, scan));
  return scan.loadBalancers[0].judgedBy;
}

test("an alias is found on a later page of a later zone, from all three parts of Route 53's cursor", async () => {
  const alias = { Name: "shop.example.com.", AliasTarget: { DNSName: "edge.", EvaluateTargetHealth: true } };
  const route53 = fake({
    ListHostedZones: [
      { HostedZones: [{ Id: "1" }], IsTruncated: true, NextMarker: "m" },
      { HostedZones: [{ Id: "2" }] },
    ],
    ListResourceRecordSets: [
      {},
      { IsTruncated: true, NextRecordName: "shop", NextRecordType: "A", NextRecordIdentifier: "eu" },
      { ResourceRecordSets: [alias] },
    ],
  });
  expect(await judgesFrom({ route53 }, "zones")).toEqual(["the Route 53 alias shop.example.com"]);
  expect(route53.calls.at(-1).input).toEqual({
    HostedZoneId: "2",
    StartRecordName: "shop",
    StartRecordType: "A",
    StartRecordIdentifier: "eu",
  });
});

test("an accelerator's endpoints are found through every page of its three lists", async () => {
  const second = (reply) => (input) => (input.NextToken ? reply(input) : { NextToken: "more" });
  const api = fake({
    ListAccelerators: second(() => ({ Accelerators: [{ AcceleratorArn: "ga", Name: "front" }] })),
    ListListeners: second(({ AcceleratorArn }) => ({ Listeners: [{ ListenerArn: `${AcceleratorArn}/443` }] })),
    ListEndpointGroups: second(({ ListenerArn }) => ({
      EndpointGroups: [{ EndpointDescriptions: [{ EndpointId: `${ListenerArn}/alb` }] }],
    })),
  });
  expect(await judgesFrom({ accelerators: api }, "accelerators")).toEqual(["the Global Accelerator front"]);
});
