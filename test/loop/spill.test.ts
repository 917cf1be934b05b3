import { describe, expect, it } from "vitest";
import { HOUR, MINUTE, SECOND } from "../../shared/api/time.ts";
import { fixedResponse, forwardTo } from "../../sim/cloud/elb.ts";
import { claim, config, spoke, TestWorld } from "../support/world.ts";

const [EU, US, AP] = ["eu-west-1", "us-east-1", "ap-northeast-1"];

function spilling(spec = {}) {
  return claim({
    spokes: [spoke(EU, { spillTo: [US, AP] }), spoke(US), spoke(AP)],
    spill: { belowRequestsPerMinute: 100 },
    ...spec,
  });
}

/** Europe is quiet; the other two are busy enough to stay awake. */
function start({ applied = spilling(), rates = [24, 120, 120], options = {}, ...settings } = {}) {
  const world = new TestWorld(settings);
  const workloads = world.enrol(applied, options);
  const flows = workloads.map((workload, index) => world.traffic(workload, rates[index]));
  const [eu, us, ap] = workloads;
  return { world, eu, us, ap, flows, flow: flows[0] };
}

const failed = ({ counts }) => counts.held + counts.refused + counts.lost;

describe("a spoke with spillTo", () => {
  it("sleeps under light traffic and wakes when it grows, failing and delaying no request", async () => {
    const { world, eu, flow } = start();
    await world.runFor(HOUR);
    expect(eu.region.compute.units).toBe(0);
    expect(world.transitions()[0]).toMatchObject({ reason: "LightTraffic", evidence: { cover: US } });
    expect((await world.request(eu)).servedBy).toBe(US);

    flow.perMinute = 240;
    expect(await world.untilPhase("Awake")).toBeLessThan(10 * MINUTE);
    await world.runFor(MINUTE);
    expect((await world.request(eu)).servedBy).toBe(EU);
    expect(world.wakeReasons()).toEqual(["TrafficRose"]);
    expect(failed(flow)).toBe(0);
  });

  it("does not flap when its traffic hovers round the threshold", async () => {
    const { world, flow } = start();
    for (let turn = 0; turn < 24; turn++) {
      flow.perMinute = turn % 2 ? 132 : 72;
      await world.runFor(20 * MINUTE);
    }
    expect(world.transitions().map(({ to }) => to)).toEqual(["Diverting", "Draining", "Asleep"]);
  });

  it("stays up through a lull that follows a rise", async () => {
    const { world, flow } = start();
    await world.untilPhase("Asleep");
    flow.perMinute = 240;
    await world.untilPhase("Awake");
    flow.perMinute = 24;
    expect(await world.untilPhase("Diverting", undefined, undefined, 70 * MINUTE)).toBeGreaterThanOrEqual(59 * MINUTE);
  });

  it("with no threshold sleeps only in silence, and spills the request that wakes it", async () => {
    const { world, eu, flow } = start({ applied: spilling({ spill: {} }), rates: [1, 120, 120] });
    await world.runFor(HOUR);
    expect(world.transitions()).toEqual([]);
    flow.perMinute = 0;
    await world.untilPhase("Asleep");
    expect(await world.request(eu)).toMatchObject({ servedBy: US, waitedMs: 0 });
    expect(await world.untilPhase("Waking")).toBeLessThan(3 * SECOND);
  });

  it("passes on the original host, and X-Forwarded-For gains a hop", async () => {
    const application = ({ headers }) => ({ status: 200, headers: {}, body: Buffer.from(JSON.stringify(headers)) });
    const { world, eu } = start({ options: { application } });
    await world.untilPhase("Asleep");
    const seen = JSON.parse(
      (await world.request(eu, { from: "198.51.100.1", headers: { host: ["shop.example.test"] } })).body,
    );
    expect(seen.host).toEqual(["shop.example.test"]);
    expect(world.waker().running.map(({ address }) => `198.51.100.1, ${address}`)).toContain(
      seen["x-forwarded-for"][0],
    );
  });

  it("spills a large response, and stays asleep", async () => {
    const application = ({ target }) => ({
      status: 200,
      headers: {},
      body: Buffer.alloc(target === "/big" ? 1_100_000 : 1),
    });
    const { world, eu } = start({ options: { application } });
    await world.untilPhase("Asleep");
    expect((await world.request(eu, { target: "/big" })).body.length).toBe(1_100_000);
    await world.runFor(2 * MINUTE);
    expect(world.wakeReasons()).toEqual([]);
  });

  it("goes on spilling with the hub gone, and wakes itself if its covers go too", async () => {
    const { world, eu, flow } = start({ options: { capacity: "fargate" } });
    await world.runFor(HOUR);
    world.fail((call) => call.caller !== "waker");
    world.controlPlane.bus.loses = () => true;
    world.controlPlane.sweeping = false;
    await world.runFor(HOUR);
    expect([failed(flow), eu.service.desiredCount]).toEqual([0, 0]);
    world.network.blocks = (_, to) => to.tls !== undefined;
    await world.runFor(3 * MINUTE);
    expect((await world.request(eu)).servedBy).toBe(EU);
    expect(flow.counts.lost).toBe(0);
  });
});

describe("the covering spoke", () => {
  it.each([
    ["requests", false],
    ["CPU", true],
  ])("is scaled up first when it tracks %s, and gets its floor back", async (_, tracksCpu) => {
    const { world, us, flow } = start({ rates: [84, 180, 120], options: { requestsPerTask: 100, tracksCpu } });
    await world.untilPhase("Diverting");
    expect([...us.group.targets].filter(({ state }) => state === "healthy")).toHaveLength(3);
    await world.runFor(HOUR);
    expect([us.scaling.settings.min, us.service.desiredCount, failed(flow)]).toEqual([2, 3, 0]);
  });

  it("does not sleep ahead of the spoke that will spill to it, however silent it is", async () => {
    const { world, flow } = start({ rates: [240, 0, 0] });
    await world.runFor(HOUR);
    expect([(await world.state(US)).why.reason, await world.phase(AP)]).toEqual(["StandingBy", "Asleep"]);
    flow.perMinute = 24;
    await world.untilPhase("Asleep");
  });

  it("is not handed load that it may not grow for", async () => {
    const { world } = start({
      applied: claim({ spokes: [spoke(EU, { spillTo: [US] }), spoke(US)], spill: { belowRequestsPerMinute: 100 } }),
      rates: [84, 180],
      options: { requestsPerTask: 100, maxTasks: 2 },
    });
    await world.runFor(HOUR);
    expect((await world.state()).why.reason).toBe("CoverAtCapacity");
  });

  it("stays awake while it covers, though it has no traffic and there is no floor", async () => {
    const { world, us, ap } = start({ applied: spilling({ minWarmSpokes: 0 }), rates: [0, 0, 0] });
    await world.runFor(3 * HOUR);
    expect([
      await world.phase(),
      (await world.state(US)).why.reason,
      us.service.desiredCount,
      ap.service.desiredCount,
    ]).toEqual(["Asleep", "Covering", 2, 0]);
  });

  it.each([
    [
      "becomes unreachable",
      (world, us) => Object.assign(world.network, { blocks: (_, to) => to.host === us.listener.loadBalancer.dnsName }),
    ],
    ["loses its tasks", (_, us) => us.service.delete() ?? [...us.service.tasks].map((task) => task.kill())],
  ])("is replaced by the next when it %s, and the sleeper wakes", async (_, fail) => {
    const { world, eu, us, flow } = start();
    await world.runFor(HOUR);
    fail(world, us);
    expect((await world.request(eu)).servedBy).toBe(AP);
    await world.untilPhase("Awake", undefined, undefined, 4 * MINUTE);
    expect(world.wakeReasons()).toEqual(["CoverFailed"]);
    expect(failed(flow)).toBe(0);
  });

  it("stops getting requests within a sweep of starting to check their source", async () => {
    const { world, eu, us } = start();
    await world.runFor(HOUR);
    const internal = { Field: "source-ip", SourceIpConfig: { Values: ["10.0.0.0/8"] } };
    us.region.elb.addRule(us.listener, {
      priority: 40_000,
      conditions: [internal],
      actions: forwardTo(us.group),
      tags: {},
    });
    await world.runFor(MINUTE + 10 * SECOND);
    expect((await world.request(eu)).servedBy).toBe(AP);
    expect(world.wakeReasons()).toEqual(["SpillRefused"]);
  });
});

describe("requests do not spill", () => {
  const pair = claim({ spokes: [spoke(EU, { spillTo: [US] }), spoke(US)], spill: { belowRequestsPerMinute: 100 } });
  const guard =
    (actions, conditions) =>
    ({ us }) =>
      us.region.elb.addRule(us.listener, { priority: 300, conditions, actions, tags: {} });
  const admin = { Field: "path-pattern", PathPatternConfig: { Values: ["/admin/*"] } };

  it.each([
    [
      "to a source-address condition",
      "SpillRefused",
      "source address",
      guard(fixedResponse(200), [admin, { Field: "source-ip", SourceIpConfig: { Values: ["10.0.0.0/8"] } }]),
    ],
    [
      "to authentication",
      "SpillRefused",
      "authenticates",
      guard([{ Type: "authenticate-oidc" }, ...fixedResponse(200)], [admin]),
    ],
    [
      "to a rule that takes other requests",
      "SpillRefused",
      "same conditions",
      ({ us }) => us.region.elb.setRules(us.listener, [{ ...us.rule, conditions: [admin] }, us.listener.rules.at(-1)]),
    ],
    ["without TLS", "SpillRefused", "HTTPS", ({ us }) => Object.assign(us.listener, { protocol: "HTTP" })],
    ["without an origin", "SpillRefused", "no origin", ({ world }) => delete world.spoke(US).loadBalancers[0].origin],
    [
      "without a network path",
      "WakerUnreachable",
      "network path",
      ({ world }) => Object.assign(world.network, { blocks: (_, to) => to.tls !== undefined }),
    ],
  ])("%s", async (_, reason, words, arrange) => {
    const started = start({ applied: pair });
    arrange(started);
    await started.world.runFor(HOUR);
    expect((await started.world.state()).why).toEqual({ reason, message: expect.stringContaining(words) });
    expect(started.flow.counts.direct).toBe(started.flow.counts.total);
  });

  it("across a residency zone, even when the cover inside it fails", async () => {
    const { world, eu, ap, flow } = start({ config: config({ [US]: { residency: "america" } }) });
    await world.runFor(HOUR);
    expect((await world.request(eu)).servedBy).toBe(AP);
    expect((await world.state()).warnings.join()).toContain("residency zone");
    flow.perMinute = 0;
    world.network.blocks = (_, to) => to.host === ap.listener.loadBalancer.dnsName;
    expect(await world.request(eu)).toMatchObject({ status: 503 });
  });

  it("in a loop: of two spokes that name each other one stays up, and a spilled request is never spilled again", async () => {
    const mutual = claim({
      minWarmSpokes: 0,
      spokes: [spoke(EU, { spillTo: [US] }), spoke(US, { spillTo: [EU] })],
      spill: { belowRequestsPerMinute: 100 },
    });
    const { world, us, flows } = start({ applied: mutual, rates: [12, 12], options: { capacity: "fargate" } });
    await world.runFor(3 * HOUR);
    expect([await world.phase(EU), await world.phase(US), ...flows.map(failed)]).toEqual(["Awake", "Asleep", 0, 0]);
    expect((await world.request(us, { headers: { "x-ebb-spilled-from": [EU] } })).servedBy).toBe(US);
  });

  it("past a WAF without a warning", async () => {
    const { world, us } = start({ applied: pair });
    us.region.edge.firewalled.push(us.listener.loadBalancer);
    await world.untilPhase("Asleep");
    expect((await world.state()).warnings.join()).toContain("WAF");
  });
});

describe("the warm floor", () => {
  const three = (spec) => claim({ spokes: [spoke(EU), spoke(US), spoke(AP)], ...spec });

  it.each([
    [undefined, 1],
    [0, 0],
    [2, 2],
    [3, 3],
  ])("of %s keeps %i of three silent spokes serving", async (minWarmSpokes, awake) => {
    const world = new TestWorld();
    const workloads = world.enrol(three({ minWarmSpokes }));
    await world.runFor(2 * HOUR);
    expect(workloads.filter(({ service }) => service.desiredCount > 0)).toHaveLength(awake);
  });

  it.each([
    [
      "fails",
      (_, eu) => Object.assign(eu.service, { crashing: true }) && [...eu.service.tasks].map((task) => task.kill()),
    ],
    ["cannot be seen", (world) => world.fail((call) => call.region === EU)],
  ])("wakes one sleeper when the warm spoke %s", async (_, fail) => {
    const world = new TestWorld();
    const [eu, us, ap] = world.enrol(three());
    await world.runFor(HOUR);
    fail(world, eu);
    await world.runFor(6 * MINUTE);
    expect([us.service.count("RUNNING"), ap.service.desiredCount]).toEqual([2, 0]);
    expect(world.wakeReasons(US)).toEqual(["WarmFloor"]);
  });
});
