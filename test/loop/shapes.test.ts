import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../../shared/api/time.ts";
import { noRequests, sendRequests } from "../../sim/client.ts";
import { SESSION_COOKIE } from "../../sim/cloud/alb.ts";
import { isDiverted, isWakerInFront, joinedTargets, wakerGroups, wakerRules } from "../../sim/safety/facts.ts";
import { claim, snapshot, spoke, TestWorld } from "../support/world.ts";
import { addRule, host, path, rewriting, splitting, withStep } from "./rules.ts";

const EU = "eu-west-1";
const SIGNED_IN = { headers: { cookie: [`${SESSION_COOKIE}-0=ana`] } };
const mutualTls = (web) => Object.assign(web.listener, { mutualTls: true });

async function asleep(options = {}, arrange = () => {}, settings = {}) {
  const world = new TestWorld(settings);
  const [web] = world.provide(claim(), () => ({ capacity: "fargate", ...options }));
  arrange(web, world);
  const found = snapshot(web);
  world.apply(claim());
  await world.untilPhase("Asleep");
  return { world, web, found };
}

describe("the waker joins the service's group, and changes no rule, with", () => {
  it.each([
    ["OIDC", withStep("authenticate-oidc")],
    ["Cognito", withStep("authenticate-cognito")],
    ["mutual TLS", mutualTls],
    ["a rewrite", rewriting],
    ["a listener that is not opted in", (web) => delete web.listener.tags["ebb.dev/listener"]],
    ["no room for a rule or a group", (web) => Object.assign(web.region.elb.quotas, { rules: 1, targetGroups: 1 })],
    ["a health check that expects 204", (web) => Object.assign(web.group.settings, { Matcher: { HttpCode: "204" } })],
  ])("%s", async (_, arrange) => {
    const { world, web, found } = await asleep({}, arrange);
    expect(snapshot(web)).toMatchObject({ rules: found.rules, targetGroups: found.targetGroups });
    expect(joinedTargets(web.group).map(({ state }) => state)).toEqual(["healthy", "healthy"]);
    expect(await world.request(web, SIGNED_IN)).toMatchObject({ status: 200, servedBy: EU });
    await world.untilPhase("Awake");
    expect(isDiverted(web)).toBe(false);
  });

  it("a sign-in, which a caller must pass to wake the service", async () => {
    const { world, web } = await asleep({ authenticate: "oidc" });
    expect((await world.request(web)).status).toBe(302);
    await world.runFor(6 * MINUTE);
    expect(world.wakeReasons()).toEqual([]);
  });

  it("weights, which go on sharing the requests", async () => {
    const { world, web } = await asleep({}, (each, owners) => {
      const canary = owners.addWorkload({ spoke: EU, cluster: "apps", service: "canary", namespace: "shop" });
      splitting(canary.group.arn)(each);
    });
    const counts = noRequests();
    for (let sent = 0; sent < 10; sent++) sendRequests(web, 1, counts);
    await world.runFor(MINUTE);
    expect(counts).toMatchObject({ direct: 1, held: 9 });
  });

  it("an alias that evaluates target health, and reads no hosted zone", async () => {
    const { world, web } = await asleep({ dnsHealthCheck: true });
    expect(isWakerInFront(web)).toBe(true);
    expect(world.calls.filter(({ api }) => ["route53", "accelerators", "waf"].includes(api))).toEqual([]);
  });
});

describe("a copied rule", () => {
  it.each([
    ["Cognito", withStep("authenticate-cognito")],
    ["JWT validation", withStep("jwt-validation")],
    ["a rewrite", rewriting],
    ["mutual TLS", mutualTls],
  ])("stands in for one with %s, and has the same steps", async (_, arrange) => {
    const { world, web, found } = await asleep({ join: false }, arrange);
    const [copy, original] = web.listener.rules;
    const steps = ({ actions, transforms }) => [actions.map(({ Type }) => Type), transforms];
    expect([wakerRules(web), steps(copy)]).toEqual([[copy], steps(original)]);
    expect((await world.request(web, SIGNED_IN)).status).toBe(200);
    await world.untilPhase("Awake");
    expect(snapshot(web).rules).toEqual(found.rules);
  });

  it.each([
    ["IPv6 addresses", { IpAddressType: "ipv6" }],
    ["a health check on another port", { HealthCheckPort: "9000" }],
  ])("is used for a group that is opted in, but has %s", async (_, settings) => {
    const { world, web } = await asleep({}, ({ group }) => Object.assign(group.settings, settings));
    expect([joinedTargets(web.group).length, wakerRules(web).length]).toEqual([0, 1]);
    expect((await world.request(web)).status).toBe(200);
  });

  it("leads to a group with the service's protocol version", async () => {
    const { web } = await asleep({ join: false, protocol: "grpc" });
    expect(wakerGroups(web)).toMatchObject([{ settings: { TargetType: "ip", ProtocolVersion: "GRPC" } }]);
  });

  it("finds a place ahead of each of the rules at 10, 20 and 30, and leaves the round numbers free", async () => {
    const world = new TestWorld();
    const services = [];
    for (const priority of [10, 20, 30]) {
      const name = `s${priority}`;
      const rule = { listener: services[0]?.listener, priority, conditions: host(name) };
      const applied = claim({ spokes: [spoke(EU, { service: name })] }, { name });
      services.push(...world.enrol(applied, { capacity: "fargate", join: false, rule, host: name }));
    }
    await world.runFor(25 * MINUTE);
    for (const web of services) {
      const [{ priority }, ...others] = wakerRules(web);
      expect([priority < web.rule.priority, priority % 5 > 0, others]).toEqual([true, true, []]);
      expect(web.service.desiredCount).toBe(0);
      expect((await world.request(web)).status).toBe(200);
    }
  });

  it("goes behind a deny rule at 100, which goes on denying", async () => {
    const options = { join: false, rule: { priority: 200 } };
    const { world, web } = await asleep(options, (each) => addRule(each, 100, path("/admin/*")));
    expect(wakerRules(web)[0].priority).toSatisfy((priority) => priority > 100 && priority < 200);
    expect((await world.request(web, { target: "/admin/users" })).status).toBe(403);
    expect((await world.request(web)).status).toBe(200);
  });

  it("keeps to the priorities that the owner has reserved", async () => {
    const { web } = await asleep({ join: false }, (_, world) => {
      world.spoke(EU).rulePriorities = [{ from: 500, to: 501 }];
    });
    expect([500, 501]).toContain(wakerRules(web)[0].priority);
  });
});

it.each([
  ["a copied rule", false],
  ["a waker in the group", true],
])("no request is turned away while %s comes or goes", async (_, join) => {
  // Monitors are the one traffic that goes on through a sleep.
  const probes = [{ path: "/", requestsPerMinute: 60 }];
  const world = new TestWorld({ assumptions: { firstHealthCheckMs: [25 * SECOND, 25 * SECOND] } });
  const [web] = world.enrol(claim({ probes }), { capacity: "fargate", join });
  const counts = noRequests();
  world.cloud.clock.every(SECOND, 0, () => sendRequests(web, 1, counts));
  await world.untilPhase("Asleep");
  await world.request(web, { target: "/cart" });
  await world.untilPhase("Awake");
  await world.runFor(4 * MINUTE);
  expect([counts.refused, counts.lost, isDiverted(web)]).toEqual([0, 0, false]);
});

describe.each(["blueGreen", "codeDeploy"])("a %s deployment", (deployments) => {
  it.each([true, false])("during a sleep (joining: %s) loses no request, and the other group sleeps", async (join) => {
    const { world, web } = await asleep({ deployments, join });
    const blue = web.group;
    web.service.deploy();
    await world.runFor(3 * SECOND);
    const flow = world.traffic(web, 12);
    await world.untilPhase("Waking");
    await world.untilPhase("Awake", EU, "shop/web", 5 * MINUTE);
    await world.runFor(3 * MINUTE);
    expect([web.group === blue, flow.counts.lost]).toEqual([false, 0]);
    expect(snapshot(web).wakerTargets).toEqual([]);

    flow.perMinute = 0;
    await world.untilPhase("Asleep");
    expect((await world.request(web)).status).toBe(200);
  });

  it("during a sleep wakes the service, with no request", async () => {
    const { world, web } = await asleep({ deployments });
    web.service.deploy();
    await world.until(() => web.service.desiredCount === 2, 2 * MINUTE);
    await world.untilPhase("Awake", EU, "shop/web", 5 * MINUTE);
    expect(world.wakeReasons()).toEqual(["Deployment"]);
  });
});

describe("behind a Network Load Balancer", () => {
  it("new flows keep a service awake, and the first one after a sleep waits for it", async () => {
    const world = new TestWorld();
    const [web] = world.enrol(claim(), { capacity: "fargate", loadBalancer: "nlb" });
    const flow = world.traffic(web, 1);
    await world.runFor(30 * MINUTE);
    expect(world.transitions()).toEqual([]);
    flow.perMinute = 0;
    await world.untilPhase("Asleep");
    // Its health checks are connections too.
    await world.runFor(10 * MINUTE);
    expect(world.wakeReasons()).toEqual([]);
    expect(await world.request(web)).toMatchObject({ status: 200, waitedMs: expect.toSatisfy((ms) => ms > 0) });

    const alarm = world.writes().findLast(({ input }) => input.AlarmName?.endsWith("/demand"));
    expect(alarm.input.Metrics[1].MetricStat.Metric).toMatchObject({
      Namespace: "AWS/NetworkELB",
      MetricName: "NewFlowCount",
      Dimensions: [{ Name: "LoadBalancer" }, { Name: "TargetGroup" }],
    });
  });

  it("a connection that no task can take in time is reset", async () => {
    const { world, web } = await asleep({ loadBalancer: "nlb" });
    web.service.crashing = true;
    expect(await world.request(web)).toMatchObject({ status: 0, waitedMs: 5 * MINUTE });
  });
});
