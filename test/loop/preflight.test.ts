import { describe, expect, it } from "vitest";
import { agentArn } from "../../shared/api/names.ts";
import { HOUR, MINUTE, SECOND } from "../../shared/api/time.ts";
import { forwardTo } from "../../sim/cloud/elb.ts";
import { claim, config, scalesWaker, spoke, TestWorld } from "../support/world.ts";
import { addRule, host, path, splitting, withRule, withStep } from "./rules.ts";

const describing = (described) => (web) => Object.assign(web.service.settings, { described });
const SLEEP_WRITES = ["CreateRule", "UpdateService", "RegisterScalableTarget", "UpdateAutoScalingGroup"];
const COPIED = { join: false };
const BRIDGED = { targetType: "instance" };
const withGroup = (settings) => (web) => Object.assign(web.group.settings, settings);

describe("preflight keeps a service awake, and names the fix, with", () => {
  it.each([
    [
      "no tag on the service",
      "TagMissing",
      "ebb.dev/namespace=shop",
      (web) => delete web.service.settings.tags["ebb.dev/namespace"],
    ],
    [
      "no tag on the scalable target",
      "TagMissing",
      "scalable target",
      (web) => delete web.scaling.settings.tags["ebb.dev/namespace"],
    ],
    [
      "no tag on the target group or the listener",
      "TagMissing",
      "ebb.dev/join=true",
      (web) => delete web.listener.tags["ebb.dev/listener"],
      COPIED,
    ],
    [
      "bridge networking and no tag on the listener",
      "TagMissing",
      "ebb.dev/listener",
      (web) => delete web.listener.tags["ebb.dev/listener"],
      BRIDGED,
    ],
    ["no tag on the group", "TagMissing", "ebb.dev/pool", (web) => delete web.provider.group.tags["ebb.dev/pool"]],
    [
      "another namespace's tag",
      "NamespaceNotAllowed",
      "another namespace",
      (web) => Object.assign(web.service.settings.tags, { "ebb.dev/namespace": "bank" }),
    ],
    ["no such service", "ServiceNotFound", "Check both names", (web) => web.region.services.clear()],
    ["Cloud Map", "UncountedCallers", "albIsOnlyDemand", describing({ serviceRegistries: [{ registryArn: "arn" }] })],
    [
      "Service Connect",
      "UncountedCallers",
      "Service Connect",
      describing({
        deployments: [
          {
            id: "1",
            status: "PRIMARY",
            serviceConnectConfiguration: { enabled: true, services: [{ portName: "http" }] },
          },
        ],
      }),
    ],
    [
      "no tag on a Network Load Balancer's group",
      "TagMissing",
      "ebb.dev/join=true",
      () => {},
      { loadBalancer: "nlb", ...COPIED },
    ],
    ...[
      ["UDP", { Protocol: "UDP" }, "carries UDP"],
      ["instances", { TargetType: "instance" }, "takes instances"],
      ["IPv6", { IpAddressType: "ipv6" }, "only IPv6"],
      ["a health check port", { HealthCheckPort: "9000" }, "traffic-port"],
      ["an HTTPS health check", { HealthCheckProtocol: "HTTPS" }, "Use TCP or HTTP"],
    ].map(([what, settings, words]) => [
      `a Network Load Balancer's group with ${what}`,
      "UncountedCallers",
      words,
      withGroup(settings),
      { loadBalancer: "nlb" },
    ]),
    [
      "a Network Load Balancer's group with TLS and the PROXY protocol",
      "UncountedCallers",
      "both TLS and the PROXY protocol",
      (web) =>
        withGroup({ Protocol: "TLS" })(web) &&
        Object.assign(web.group.attributes, { "proxy_protocol_v2.enabled": "true" }),
      { loadBalancer: "nlb" },
    ],
    [
      "a container port that is one of the waker's",
      "UnsupportedService",
      "below 61000",
      (web) => describing({ loadBalancers: [{ targetGroupArn: web.group.arn, containerPort: 61_000 }] })(web),
    ],
    ["no load balancer", "NoLoadBalancer", "Attach one", describing({ loadBalancers: [] })],
    [
      "an unregistered load balancer",
      "NoLoadBalancer",
      "ebb.yaml",
      (_, world) => world.spoke("eu-west-1").loadBalancers.pop(),
    ],
    ["a daemon service", "UnsupportedService", "daemon", describing({ schedulingStrategy: "DAEMON" })],
    ["OIDC and no tag on the target group", "TagMissing", "ebb.dev/join=true", withStep("authenticate-oidc"), COPIED],
    ["OIDC and bridge networking", "RuleNotCopyable", "authenticate-oidc", withStep("authenticate-oidc"), BRIDGED],
    ["a weighted forward and bridge networking", "RuleNotCopyable", "splits traffic", splitting(), BRIDGED],
    ["a rule at priority 1 to copy", "NoRulePriority", "Renumber", withRule(() => ({ priority: 1 })), BRIDGED],
    [
      "no priority between the rule and one that a copy would capture",
      "NoRulePriority",
      "behind rule 49999",
      (web) => addRule(web, 49_999, path("/admin/*")),
      BRIDGED,
    ],
    [
      "no reserved priority there",
      "NoRulePriority",
      "rulePriorities",
      (web, world) => {
        addRule(web, 100, path("/admin/*"));
        world.spoke("eu-west-1").rulePriorities = [{ from: 1, to: 99 }];
      },
      BRIDGED,
    ],
    [
      "no room for a rule",
      "QuotaFull",
      "higher quota",
      (web) => Object.assign(web.region.elb.quotas, { rules: 2 }),
      COPIED,
    ],
    [
      "no room for a target group",
      "QuotaFull",
      "another load balancer",
      (web) => Object.assign(web.region.elb.quotas, { targetGroups: 2 }),
      COPIED,
    ],
    [
      "tasks in another VPC",
      "WakerUnreachable",
      "VPC",
      (web) => Object.assign(web.group.settings, { VpcId: "vpc-ffffffff" }),
    ],
    [
      "a closed security group",
      "WakerUnreachable",
      "security group",
      (_, world) => Object.assign(world.network, { blocks: () => true }),
    ],
    [
      "no agent",
      "WakerUnreachable",
      "stack is deployed",
      (web) => web.region.functions.delete(agentArn(config().spokes[0])),
    ],
    ["a waker that cannot start", "WakerUnreachable", "no running task", (_, world) => world.fail(scalesWaker)],
    [
      "targetCapacity 90",
      "PoolCannotRest",
      "targetCapacity 90",
      (web) => Object.assign(web.provider, { targetCapacity: 90 }),
    ],
    [
      "managed scaling off",
      "PoolCannotRest",
      "managed scaling",
      (web) => Object.assign(web.provider, { managedScaling: false }),
    ],
    ["a group minimum", "PoolCannotRest", "minimum of 1", (web) => Object.assign(web.provider.group, { minSize: 1 })],
    [
      "a warm pool that reuses",
      "PoolCannotRest",
      "ReuseOnScaleIn",
      (web) => Object.assign(web.provider.group, { reusesWarmInstances: true }),
    ],
    [
      "launchType EC2 on a capacity provider's hosts",
      "PoolCannotRest",
      "a group that has no capacity provider",
      describing({ launchType: "EC2", capacityProviderStrategy: undefined }),
    ],
    [
      "launchType EXTERNAL",
      "PoolCannotRest",
      "nothing starts hosts",
      describing({ launchType: "EXTERNAL", capacityProviderStrategy: undefined }),
    ],
    [
      "an alias that evaluates health",
      "HealthBasedRouting",
      "shop.example.test",
      (web) =>
        web.region.edge.aliases.push({
          name: "shop.example.test",
          to: web.listener.loadBalancer,
          evaluateTargetHealth: true,
        }),
      BRIDGED,
    ],
    [
      "Global Accelerator",
      "HealthBasedRouting",
      "Global Accelerator",
      (web) => web.region.edge.accelerated.push(web.listener.loadBalancer),
      BRIDGED,
    ],
  ])("%s", async (_, reason, words, arrange, options = {}) => {
    const world = new TestWorld();
    const [web] = world.enrol(claim(), options);
    arrange(web, world);
    await world.runFor(30 * MINUTE);
    expect((await world.state()).why).toEqual({ reason, message: expect.stringContaining(words) });
    expect(world.writes().filter((call) => SLEEP_WRITES.includes(call.operation) && !scalesWaker(call))).toEqual([]);
    expect(world.transitions()).toEqual([]);
    expect(world.audit.filter((entry) => entry.event === "KeptAwake" && entry.reason === reason)).toHaveLength(1);
  });

  it("a spoke that is not registered, or not open to the namespace", async () => {
    const world = new TestWorld({ config: config({ "eu-west-1": { namespaces: ["bank"] } }) });
    world.provide(claim());
    world.apply(claim({ minWarmSpokes: 0, spokes: [spoke("eu-west-1"), spoke("mars-1")] }));
    await world.runFor(HOUR);
    expect((await world.record("shop/web")).spokes.map(({ why }) => why.reason)).toEqual([
      "NamespaceNotAllowed",
      "SpokeNotRegistered",
    ]);
    expect(world.writes()).toEqual([]);
  });
});

describe("preflight lets a service sleep", () => {
  it.each([
    ["listener", "ebb.dev/listener"],
    ["group", "ebb.dev/join"],
  ])("within minutes of the missing tag being added to its %s", async (resource, tag) => {
    const world = new TestWorld();
    const [web] = world.enrol(claim(), COPIED);
    delete web.listener.tags["ebb.dev/listener"];
    await world.runFor(HOUR);
    web[resource].tags[tag] = "true";
    expect(await world.untilPhase("Diverting")).toBeLessThan(7 * MINUTE);
  });

  it("with other callers when the claim says that they are no demand, and under an alias that ignores health", async () => {
    const world = new TestWorld();
    const [web] = world.enrol(claim({ albIsOnlyDemand: true }), COPIED);
    describing({ serviceRegistries: [{ registryArn: "arn" }] })(web);
    web.region.edge.aliases.push({
      name: "shop.example.test",
      to: web.listener.loadBalancer,
      evaluateTargetHealth: false,
    });
    expect(await world.untilPhase("Asleep")).toBeLessThan(25 * MINUTE);
  });

  it("as a default action, behind its neighbours' rules", async () => {
    const world = new TestWorld();
    const [web] = world.enrol(claim(), { capacity: "fargate", join: false });
    web.region.elb.setRules(web.listener, [{ ...web.listener.rules.at(-1), actions: forwardTo(web.group) }]);
    addRule(web, 200, path("/admin/*"));
    await world.untilPhase("Asleep");
    expect((await world.request(web, { target: "/admin/users" })).status).toBe(403);
    expect(await world.phase()).toBe("Asleep");
    expect((await world.request(web)).status).toBe(200);
  });

  it.each([
    ["copying each rule", false, [5, 2, 2]],
    ["joining one group and copying the other's rule", true, [3, 1, 2]],
  ])(
    "with several rules, listeners and load balancers, %s, and wakes it through any of them",
    async (_, join, ruleCounts) => {
      const world = new TestWorld();
      const [web] = world.provide(claim(), () => ({
        capacity: "fargate",
        join,
        rule: { priority: 500, conditions: host("app.example.test") },
      }));
      const { elb } = web.region;
      const optedIn = { "ebb.dev/listener": "true" };
      addRule(web, 600, host("www.example.test"), forwardTo(web.group));
      const plain = elb.addListener(web.listener.loadBalancer, "HTTP", forwardTo(web.group), optedIn);
      const second = elb.addTargetGroup("inner", web.group.settings);
      const inner = elb.addListener(elb.addLoadBalancer("inner"), "HTTP", forwardTo(second), optedIn);
      web.service.settings.targetGroups.push(second);
      second.targets = new Set(web.group.targets);
      world.spoke("eu-west-1").loadBalancers.push({ name: "inner" });
      world.apply(claim());

      for (const [listener, name] of [
        [web.listener, "www.example.test"],
        [plain, "any"],
        [inner, "any"],
      ]) {
        await world.untilPhase("Asleep");
        expect([web.listener, plain, inner].map(({ rules }) => rules.length)).toEqual(ruleCounts);
        expect((await world.request({ ...web, listener }, { headers: { host: [name] } })).status).toBe(200);
        await world.untilPhase("Awake");
      }
    },
  );

  it("beside thirty others on one listener, which all get their own priority", async () => {
    const world = new TestWorld();
    const services = [];
    for (let index = 0; index < 30; index++) {
      const rule = {
        listener: services[0]?.listener,
        priority: 100 + index,
        conditions: host(`s${index}.example.test`),
      };
      services.push(
        ...world.enrol(claim({ spokes: [spoke("eu-west-1", { service: `s${index}` })] }, { name: `s${index}` }), {
          capacity: "fargate",
          join: false,
          rule,
        }),
      );
    }
    await world.runFor(HOUR);
    expect(services.map(({ service }) => service.desiredCount)).toEqual(Array(30).fill(0));
    await world.request(services[7], { headers: { host: ["s7.example.test"] } });
    expect(services.filter(({ service }) => service.desiredCount > 0)).toEqual([services[7]]);
  });
});

describe("who gets in through a copied rule", () => {
  const office = { Field: "source-ip", SourceIpConfig: { Values: ["198.51.100.0/24"] } };
  const [inside, outside] = [{ from: "198.51.100.9" }, { from: "203.0.113.7" }];

  it("is the same asleep as awake under a source-address condition", async () => {
    const world = new TestWorld();
    const [web] = world.enrol(claim(), {
      capacity: "fargate",
      join: false,
      rule: { conditions: [office, ...path("/*")] },
    });
    expect((await world.request(web, outside)).status).toBe(404);
    await world.untilPhase("Asleep");
    expect((await world.request(web, outside)).status).toBe(404);
    expect(await world.phase()).toBe("Asleep");
    expect((await world.request(web, inside)).status).toBe(200);
  });

  it.each([
    ["a source-address condition", withRule(() => ({ conditions: [office, ...path("/*")] })), 404],
    ["authentication", withStep("authenticate-cognito"), 302],
    ["a denying rule ahead", (web) => addRule(web, 49_500, path("/")), 403],
  ])("follows %s, added during a sleep, within a sweep", async (_, tighten, status) => {
    const world = new TestWorld();
    const [web] = world.enrol(claim(), COPIED);
    await world.runFor(HOUR);
    const stale = web.listener.rules[0];
    web.provider.group.outOfCapacity = true;
    tighten(web);
    await world.until(() => !web.listener.rules.includes(stale), MINUTE + 2 * SECOND);
    await world.runFor(world.cloud.assumptions.ruleSpreadMs[1]);
    expect((await world.request(web, outside)).status).toBe(status);
    expect(web.service.desiredCount).toBe(2);
    if (status === 404) expect((await world.request(web, inside)).headers["retry-after"]).toBeDefined();
  });

  it("does not depend on the waker's rule surviving: if it is deleted, it returns and the service wakes", async () => {
    const world = new TestWorld();
    const [web] = world.enrol(claim(), COPIED);
    await world.runFor(HOUR);
    web.region.elb.setRules(web.listener, web.listener.rules.slice(1));
    await world.runFor(MINUTE + 5 * SECOND);
    expect(world.wakeReasons()).toEqual(["RuleChanged"]);
    expect(web.listener.rules).toHaveLength(3);
  });
});
