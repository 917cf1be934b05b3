import { describe, expect, test } from "vitest";
import { agentEnvironment } from "../../handlers/environment.ts";
import { defaultZones } from "../../infra/network/vpc.ts";
import { UPDATE_INGRESS, updateIngress } from "../../shared/agent/ingress.ts";
import { agentArn } from "../../shared/api/names.ts";
import { allows, list, roleIn } from "./iam.ts";
import { EXISTING, synthesized } from "./synthesize.ts";

const [{ stacks, config }, { stacks: existing }] = await Promise.all([synthesized(), synthesized(EXISTING)]);
const network = stacks["ebb-network-eu-west-1"];
const spoke = stacks["ebb-spoke-eu-west-1"];

const GROUP_NAMES = {
  NetworkAlb: "alb",
  NetworkConfinedTasks: "confined",
  NetworkTasks: "tasks",
  NetworkEndpoints: "endpoints",
  NetworkSpill: "entrance",
  SpokeWakerGroup: "waker",
  SpokeSpill: "exit",
};
const nameOf = (peer) => Object.entries(GROUP_NAMES).find(([prefix]) => peer.startsWith(prefix))?.[1] ?? peer;

/** The rules of one direction, as `from > to ports`. */
function rules(direction, ...within) {
  const type = `SecurityGroup${direction}`;
  const all = within.flatMap((stack) => [
    ...stack.all(`AWS::EC2::${type}`),
    ...stack
      .all("AWS::EC2::SecurityGroup")
      .flatMap((group) => list(group[type]).map((rule) => ({ GroupId: group.id, ...rule }))),
  ]);
  const lines = all
    // The CDK's way of writing "no rule", since none at all would mean "everything".
    .filter(({ CidrIp }) => CidrIp !== "255.255.255.255/32")
    .map((rule) => {
      const ends = [rule.GroupId, rule.CidrIp ?? rule.SourceSecurityGroupId ?? rule.DestinationSecurityGroupId].map(
        nameOf,
      );
      return `${(direction === "Egress" ? ends : ends.reverse()).join(" > ")} ${[...new Set([rule.FromPort, rule.ToPort])].join("-")}`;
    });
  return [...new Set(lines)].sort();
}

describe("a VPC that ebb creates", () => {
  const privateSubnets = network.output("PrivateSubnetIds").split(",");

  test("gives the tasks and the waker no route out", () => {
    const associations = network.all("AWS::EC2::SubnetRouteTableAssociation");
    const tables = privateSubnets.map((id) => associations.find(({ SubnetId }) => SubnetId === id).RouteTableId);
    expect(network.all("AWS::EC2::Route").filter(({ RouteTableId }) => tables.includes(RouteTableId))).toEqual([]);
    expect(spoke.one("AWS::ECS::Service").NetworkConfiguration.AwsvpcConfiguration).toMatchObject({
      Subnets: privateSubnets,
      AssignPublicIp: "DISABLED",
    });
    expect(network.one("AWS::EC2::FlowLog")).toMatchObject({ ResourceId: network.output("VpcId"), TrafficType: "ALL" });
  });

  test("allows only the named flows", () => {
    const between = [
      "alb > confined 1024-65535",
      "alb > confined 80",
      "alb > tasks 1024-65535",
      "alb > tasks 80",
      "alb > waker 61000-64999",
      "entrance > alb 443",
      "entrance > alb 80",
      "tasks > endpoints 443",
      "waker > confined 1024-65535",
      "waker > confined 80",
      "waker > endpoints 443",
      "waker > exit 443",
      "waker > tasks 1024-65535",
      "waker > tasks 80",
      "waker > waker 61000-64999",
    ];
    expect(rules("Ingress", network, spoke)).toEqual(
      ["0.0.0.0/0 > alb 443", "0.0.0.0/0 > alb 80", "confined > endpoints 443", ...between].sort(),
    );
    expect(rules("Egress", network, spoke)).toEqual(
      [...between, "tasks > 0.0.0.0/0 443", "waker > 0.0.0.0/0 443"].sort(),
    );
  });

  test("has endpoints for ECS, none of which serves another account", () => {
    const endpoints = network.all("AWS::EC2::VPCEndpoint");
    const services = endpoints.map(({ ServiceName }) => ServiceName.replace("com.amazonaws.eu-west-1.", ""));
    expect(services).toEqual(
      expect.arrayContaining(["ecs", "ecs-agent", "ecs-telemetry", "ecr.api", "ecr.dkr", "logs", "s3"]),
    );
    for (const { PolicyDocument } of endpoints) {
      const action = list(PolicyDocument.Statement[0].Action)[0];
      const serves = (account) => {
        const context = { "aws:PrincipalAccount": account, "aws:ResourceAccount": account };
        return allows(PolicyDocument.Statement, { action, resource: "arn:aws:s3:::any/key", context });
      };
      expect([serves(network.account), serves("999999999999")]).toEqual([true, false]);
    }
  });

  test("has a load balancer that serves only over TLS, on a listener that is opted in", () => {
    expect(network.one("AWS::ElasticLoadBalancingV2::Listener", "Https")).toMatchObject({
      Protocol: "HTTPS",
      SslPolicy: expect.stringContaining("TLS13"),
      Certificates: [{ CertificateArn: config.spokes[1].loadBalancers[0].create.certificates[0] }],
      Tags: [{ Key: "ebb.dev/listener", Value: "true" }],
    });
    const plain = network.all("AWS::ElasticLoadBalancingV2::Listener").filter(({ Protocol }) => Protocol === "HTTP");
    expect(plain).toMatchObject([{ DefaultActions: [{ Type: "redirect" }] }]);
  });

  test.each([
    ["us-east-1", ["use1-az1", "use1-az2"]],
    ["ap-southeast-2", ["apse2-az1", "apse2-az2"]],
    ["us-gov-west-1", ["usgw1-az1", "usgw1-az2"]],
    ["us-west-1", ["usw1-az1", "usw1-az3"]],
  ])("in %s is in the zones %j", (region, zones) => {
    expect(defaultZones(region)).toEqual(zones);
  });
});

describe("the private path", () => {
  const pairs = (all, { spokes }) =>
    spokes.flatMap((cover) =>
      cover.loadBalancers.flatMap(({ origin, spillFrom = [] }) =>
        spillFrom.map((name) => [
          name,
          cover.name,
          new URL(origin).hostname,
          all[`ebb-spoke-${name}`],
          all[`ebb-network-${cover.name}`],
        ]),
      ),
    );
  const fromExisting = [
    [
      "ireland",
      "frankfurt",
      "frankfurt.origin.example.com",
      existing["ebb-spoke-ireland"],
      existing["ebb-network-frankfurt"],
    ],
  ];

  test.each([...pairs(stacks, config), ...fromExisting])(
    "leads from %s to %s under the name %s",
    (_from, _to, host, source, cover) => {
      const part = host.replace(/\W/g, "");
      const endpoint = source.one("AWS::EC2::VPCEndpoint", part);
      const service = cover.one("AWS::EC2::VPCEndpointService");
      expect(source.one("AWS::Route53::HostedZone", part)).toMatchObject({
        Name: `${host}.`,
        VPCs: [{ VPCId: endpoint.VpcId }],
      });
      expect(source.orders(endpoint.id, source.one("AWS::Route53::RecordSet", part).id)).toBe(true);
      expect(endpoint).toMatchObject({
        ServiceName: `com.amazonaws.vpce.${cover.region}.${service.id}`,
        ServiceRegion: cover.region,
      });
      expect(service.SupportedRegions).toContain(source.region);
      expect(cover.one("AWS::EC2::VPCEndpointServicePermissions").AllowedPrincipals).toContain(
        `arn:aws:iam::${source.account}:root`,
      );
      expect(cover.one("AWS::ElasticLoadBalancingV2::LoadBalancer", "Spill")).toMatchObject({
        id: service.NetworkLoadBalancerArns[0],
        Scheme: "internal",
      });

      // Across accounts, CloudFormation reads the service's name through a role that must trust the reader.
      if (source.account === cover.account) return;
      const trust = JSON.stringify(cover.one("AWS::IAM::Role", "GetStackOutput").AssumeRolePolicyDocument);
      expect(trust).toContain(`cfn-exec-role-${source.account}-${source.region}`);
    },
  );

  test("checks the health of ebb's load balancer where no service would count it as demand", () => {
    expect(network.one("AWS::ElasticLoadBalancingV2::TargetGroup")).toMatchObject({ Port: 443, HealthCheckPort: "80" });
  });
});

describe("with an existing cluster, VPCs and load balancers", () => {
  const types = new Set(
    Object.values(existing).flatMap(({ raw }) => Object.values(raw.Resources).map(({ Type }) => Type)),
  );

  test("ebb creates none of them, and changes no route and no group of theirs", () => {
    expect(Object.keys(existing).sort()).toEqual([
      "ebb-control-plane",
      "ebb-hub",
      "ebb-network-frankfurt",
      "ebb-spoke-frankfurt",
      "ebb-spoke-ireland",
    ]);
    expect(
      [...types].filter((type) => /::(EKS::Cluster|VPC|Subnet|Route|ListenerRule)$|^Custom(?!::Ebb)/.test(type)),
    ).toEqual([]);
    expect(existing["ebb-network-frankfurt"].all("AWS::ElasticLoadBalancingV2::LoadBalancer")).toMatchObject([
      { Type: "network" },
    ]);
    const changed = ["Ingress", "Egress"].flatMap((direction) => rules(direction, ...Object.values(existing)));
    expect(changed.filter((rule) => rule.includes("sg-"))).toEqual([]);
  });

  test("the waker runs in the given subnets, with the given groups beside its own", () => {
    const ireland = existing["ebb-spoke-ireland"];
    const Subnets = ["subnet-0a1b2c3d", "subnet-1a2b3c4d"];
    const SecurityGroups = [ireland.output("WakerSecurityGroupId"), "sg-0a1b2c3d"];
    expect(ireland.one("AWS::ECS::Service").NetworkConfiguration.AwsvpcConfiguration).toMatchObject({
      Subnets,
      SecurityGroups,
    });
    // The agent's reach check speaks for the waker only from the same place.
    expect(ireland.one("AWS::Lambda::Function", "Agent").VpcConfig).toEqual({
      SubnetIds: Subnets,
      SecurityGroupIds: SecurityGroups,
    });
  });

  test("the stack lets only the waker itself in, and has the agent admit the listed load balancers", () => {
    const frankfurt = existing["ebb-spoke-frankfurt"];
    expect(rules("Ingress", frankfurt)).toEqual(["waker > waker 61000-64999"]);
    expect(agentEnvironment.parse(frankfurt.one("AWS::Lambda::Function", "Agent").Environment.Variables)).toEqual({
      EBB_VPC_ID: "vpc-4e5f6a7b",
      EBB_WAKER_GROUP_ID: frankfurt.output("WakerSecurityGroupId"),
      EBB_LOAD_BALANCERS: ["shop", "back-office"],
    });
    expect(frankfurt.one("AWS::Events::Rule", "Ingress")).toMatchObject({
      ScheduleExpression: "rate(1 minute)",
      Targets: [{ Input: JSON.stringify(UPDATE_INGRESS) }],
    });
  });

  describe("the agent", () => {
    const frankfurt = existing["ebb-spoke-frankfurt"];
    const groupId = frankfurt.output("WakerSecurityGroupId");
    const { statements } = roleIn(frankfurt, "AgentHandlerRole");
    const ingress = { groupId, vpcId: "vpc-1", loadBalancers: ["shop", "tcp", "far"] };
    const balancer = (name, VpcId, SecurityGroups) => ({
      LoadBalancerArn: `arn:aws:elasticloadbalancing:eu-central-1:1:loadbalancer/net/${name}/1`,
      ...{ LoadBalancerName: name, VpcId, SecurityGroups },
    });
    const node = (PrivateIpAddress, RequesterManaged) => ({
      RequesterManaged,
      PrivateIpAddresses: [{ PrivateIpAddress }],
    });
    const REPLY = {
      LoadBalancers: [
        balancer("shop", "vpc-1", ["sg-shop"]),
        balancer("tcp", "vpc-1"),
        balancer("far", "vpc-2", ["sg-far"]),
      ],
      NetworkInterfaces: [node("10.0.0.5", true), node("10.0.0.66", false)],
      SecurityGroupRules: [
        { SecurityGroupRuleId: "sgr-stack", ReferencedGroupInfo: { GroupId: groupId }, Description: "Waker to waker" },
        {
          SecurityGroupRuleId: "sgr-0",
          ReferencedGroupInfo: { GroupId: "sg-replaced" },
          Description: "ebb-agent: from the load balancer shop",
        },
        { SecurityGroupRuleId: "sgr-1", CidrIpv4: "10.0.0.4/32", Description: "ebb-agent: from the load balancer tcp" },
      ],
    };

    async function callsMade(failing) {
      const calls = [];
      const client = (service) => ({
        async send({ constructor: { name }, input }) {
          calls.push({ action: `${service}:${name.replace(/Command$/, "")}`, input });
          if (name === failing) throw new Error("Injected.");
          return REPLY;
        },
      });
      await updateIngress({ elb: client("elasticloadbalancing"), ec2: client("ec2") }, ingress, { info() {} }).catch(
        () => {},
      );
      return calls;
    }
    const writesOf = (calls) => calls.filter(({ input }) => input.GroupId).map(({ input }) => input);

    test("admits a load balancer by its group or, if it has none, by the addresses that AWS gave it", async () => {
      const calls = await callsMade();
      const ports = { IpProtocol: "tcp", FromPort: 61_000, ToPort: 64_999 };
      expect(calls.map(({ input }) => input.Filters?.[0].Values[0])).toContain("ELB net/tcp/1");
      expect(writesOf(calls)).toMatchObject([
        { SecurityGroupRuleIds: ["sgr-0"] },
        { SecurityGroupRuleIds: ["sgr-1"] },
        { IpPermissions: [{ ...ports, UserIdGroupPairs: [{ GroupId: "sg-shop" }] }] },
        { IpPermissions: [{ ...ports, IpRanges: [{ CidrIp: "10.0.0.5/32" }] }] },
      ]);
    });

    test("removes no rule when a look-up fails", async () => {
      expect(writesOf(await callsMade("DescribeNetworkInterfacesCommand"))).toEqual([]);
    });

    test("is granted those calls and no more, and may change no other group", async () => {
      const calls = await callsMade();
      const may = (action, id) =>
        allows(statements, {
          action,
          resource: id ? `arn:aws:ec2:${frankfurt.region}:${frankfurt.account}:security-group/${id}` : "*",
          context: { "aws:RequestedRegion": frankfurt.region, "lambda:SourceFunctionArn": agentArn(frankfurt) },
        });
      expect(calls.filter(({ action, input }) => !may(action, input.GroupId))).toEqual([]);
      expect(calls.filter(({ action, input }) => input.GroupId && may(action, "sg-shop"))).toEqual([]);
      const granted = statements.filter(({ Sid }) => Sid?.endsWith("LoadBalancers")).flatMap(({ Action }) => Action);
      expect(new Set(granted)).toEqual(new Set(calls.map(({ action }) => action)));
    });
  });
});
