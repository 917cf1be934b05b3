import { describe, expect, it } from "vitest";
import { HOUR, MINUTE, SECOND } from "../../shared/api/time.ts";
import { fixedResponse, forwardTo } from "../../sim/cloud/elb.ts";
import { claim, config, spoke, TestWorld } from "../support/world.ts";

const path = (...Values) => [{ Field: "path-pattern", PathPatternConfig: { Values } }];
const host = (...Values) => [{ Field: "host-header", HostHeaderConfig: { Values } }];
const describing = (described) => (web) => Object.assign(web.service.settings, { described });
const withRule = (change) => (web) =>
  web.region.elb.setRules(
    web.listener,
    web.listener.rules.map((rule) => (rule === web.rule ? { ...rule, ...change(web) } : rule)),
  );
const addRule = (web, priority, conditions, actions = fixedResponse(403)) =>
  web.region.elb.addRule(web.listener, { priority, conditions, actions, tags: {} });
const SLEEP_WRITES = ["CreateRule", "UpdateService", "RegisterScalableTarget", "UpdateAutoScalingGroup"];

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
    ["no tag on the listener", "TagMissing", "ebb.dev/listener", (web) => delete web.listener.tags["ebb.dev/listener"]],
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
      "a Network Load Balancer",
      "UncountedCallers",
      "Network Load Balancer",
      (web) =>
        web.service.settings.targetGroups.push(
          web.region.elb.addTargetGroup("tcp", {
            Protocol: "TCP",
            LoadBalancerArns: ["arn:aws:elasticloadbalancing:eu-west-1:1:loadbalancer/net/n/1"],
          }),
        ),
    ],
    ["no load balancer", "NoLoadBalancer", "Attach one", describing({ loadBalancers: [] })],
    [
      "an unregistered load balancer",
      "NoLoadBalancer",
      "ebb.yaml",
      (_, world) => world.spoke("eu-west-1").loadBalancers.pop(),
    ],
    ["gRPC", "UnsupportedProtocol", "GRPC", (web) => Object.assign(web.group.settings, { ProtocolVersion: "GRPC" })],
    ["a daemon service", "UnsupportedService", "daemon", describing({ schedulingStrategy: "DAEMON" })],
    [
      "blue/green deployments",
      "UnsupportedService",
      "rolling",
      describing({ deploymentController: { type: "CODE_DEPLOY" } }),
    ],
    [
      "an authenticate action",
      "RuleNotCopyable",
      "authenticate-oidc",
      withRule((web) => ({ actions: [{ Type: "authenticate-oidc" }, ...forwardTo(web.group)] })),
    ],
    [
      "a weighted forward",
      "RuleNotCopyable",
      "splits traffic",
      withRule((web) => ({
        actions: [
          {
            Type: "forward",
            ForwardConfig: {
              TargetGroups: [
                { TargetGroupArn: web.group.arn, Weight: 9 },
                { TargetGroupArn: "other", Weight: 1 },
              ],
            },
          },
        ],
      })),
    ],
    ["mutual TLS", "RuleNotCopyable", "mutual TLS", (web) => Object.assign(web.listener, { mutualTls: true })],
    ["a rule ahead of every reserved priority", "NoRulePriority", "rulePriorities", withRule(() => ({ priority: 1 }))],
    [
      "another rule that the waker's would capture",
      "NoRulePriority",
      "behind rule 49500",
      (web) => addRule(web, 49_500, path("/admin/*")),
    ],
    ["no room for a rule", "QuotaFull", "higher quota", (web) => Object.assign(web.region.elb.quotas, { rules: 2 })],
    [
      "no room for a target group",
      "QuotaFull",
      "another load balancer",
      (web) => Object.assign(web.region.elb.quotas, { targetGroups: 2 }),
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
    ["no waker function", "WakerUnreachable", "stack is deployed", (web) => web.region.functions.clear()],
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
    ],
    [
      "Global Accelerator",
      "HealthBasedRouting",
      "Global Accelerator",
      (web) => web.region.edge.accelerated.push(web.listener.loadBalancer),
    ],
  ])("%s", async (_, reason, words, arrange) => {
    const world = new TestWorld();
    const [web] = world.enrol();
    arrange(web, world);
    await world.runFor(HOUR);
    expect((await world.state()).why).toEqual({ reason, message: expect.stringContaining(words) });
    expect(world.writes().filter(({ operation }) => SLEEP_WRITES.includes(operation))).toEqual([]);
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
  it("within minutes of its missing tag being added", async () => {
    const world = new TestWorld();
    const [web] = world.enrol();
    delete web.listener.tags["ebb.dev/listener"];
    await world.runFor(HOUR);
    web.listener.tags["ebb.dev/listener"] = "true";
    expect(await world.untilPhase("Diverting")).toBeLessThan(7 * MINUTE);
  });

  it("with other callers when the claim says that they are no demand, and under an alias that ignores health", async () => {
    const world = new TestWorld();
    const [web] = world.enrol(claim({ albIsOnlyDemand: true }));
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
    const [web] = world.enrol(claim(), { capacity: "fargate" });
    web.region.elb.setRules(web.listener, [{ ...web.listener.rules.at(-1), actions: forwardTo(web.group) }]);
    addRule(web, 200, path("/admin/*"));
    await world.untilPhase("Asleep");
    expect((await world.request(web, { target: "/admin/users" })).status).toBe(403);
    expect(await world.phase()).toBe("Asleep");
    expect((await world.request(web)).status).toBe(200);
  });

  it("with several rules, listeners and load balancers, and wakes it through any of them", async () => {
    const world = new TestWorld();
    const [web] = world.provide(claim(), () => ({
      capacity: "fargate",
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
      expect([web.listener, plain, inner].map(({ rules }) => rules.length)).toEqual([5, 2, 2]);
      expect((await world.request({ ...web, listener }, { headers: { host: [name] } })).status).toBe(200);
      await world.untilPhase("Awake");
    }
  });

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

describe("who gets in", () => {
  const office = { Field: "source-ip", SourceIpConfig: { Values: ["198.51.100.0/24"] } };
  const [inside, outside] = [{ from: "198.51.100.9" }, { from: "203.0.113.7" }];

  it("is the same asleep as awake under a source-address condition", async () => {
    const world = new TestWorld();
    const [web] = world.enrol(claim(), { capacity: "fargate", rule: { conditions: [office, ...path("/*")] } });
    expect((await world.request(web, outside)).status).toBe(404);
    await world.untilPhase("Asleep");
    expect((await world.request(web, outside)).status).toBe(404);
    expect(await world.phase()).toBe("Asleep");
    expect((await world.request(web, inside)).status).toBe(200);
  });

  it.each([
    ["a source-address condition", withRule(() => ({ conditions: [office, ...path("/*")] })), 404],
    [
      "authentication",
      withRule((web) => ({ actions: [{ Type: "authenticate-cognito" }, ...forwardTo(web.group)] })),
      302,
    ],
    ["a denying rule ahead", (web) => addRule(web, 49_500, path("/")), 403],
  ])("follows %s, added during a sleep, within a sweep", async (_, tighten, status) => {
    const world = new TestWorld();
    const [web] = world.enrol();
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
    const [web] = world.enrol();
    await world.runFor(HOUR);
    web.region.elb.setRules(web.listener, web.listener.rules.slice(1));
    await world.runFor(MINUTE + 5 * SECOND);
    expect(world.wakeReasons()).toEqual(["RuleChanged"]);
    expect(web.listener.rules).toHaveLength(3);
  });
});
