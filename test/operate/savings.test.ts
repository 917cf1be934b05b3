import { describe, expect, it } from "vitest";
import { HOUR, MINUTE } from "../../shared/api/time.ts";
import { loadConfig } from "../../shared/input/config-file.ts";
import { InputError } from "../../shared/input/input-error.ts";
import { DEFAULT_PRICES, instanceHourPrice, MONTH_MS, pricesSchema } from "../../shared/operate/prices.ts";
import { savings } from "../../shared/operate/savings/savings.ts";
import { drivenInstallationOf } from "../../sim/installation.ts";
import { claim, config, START, spoke, TestWorld } from "../support/world.ts";

const FARGATE_TASK_HOUR = 0.04048 + 2 * 0.004445;
const WAKER_HOUR = 2 * (0.25 * 0.03238 + 0.5 * 0.00356);
const report = (world, query = {}) => savings(drivenInstallationOf(world), { from: START, to: world.now, ...query });
const billed = ({ region }) => region.compute.hours();
const near = (value, expected, share) => expect(Math.abs(value / expected - 1)).toBeLessThan(share);

/** Twelve hours with two busy spells, and the billed hours at the end of each hour. */
async function halfDay(mode, options) {
  const world = new TestWorld();
  const [web] = world.enrol(claim({ mode }), options);
  const flow = world.traffic(web, 0);
  const meter = [0];
  for (let hour = 0; hour < 12; hour++) {
    flow.perMinute = hour === 3 || hour === 7 ? 12 : 0;
    await world.runFor(HOUR);
    meter.push(billed(web));
  }
  return { world, meter };
}

describe("savings against the simulator's bill", () => {
  it.each([
    ["fargate", "taskHours", FARGATE_TASK_HOUR],
    ["ec2", "instanceHours", 0.096],
    ["the EC2 launch type", "instanceHours", 0.096, { launchType: "EC2" }],
  ])("on %s, in Enforce and in Observe mode, over any range", async (capacity, unit, price, options = { capacity }) => {
    const [enforced, observed] = [await halfDay("Enforce", options), await halfDay("Observe", options)];
    const avoided = (from, to) => observed.meter[to] - observed.meter[from] - enforced.meter[to] + enforced.meter[from];
    // The whole; a range that starts and ends inside sleeps; one inside a finished sleep; and one inside the open one.
    for (const [from, to] of [
      [0, 12],
      [2, 6],
      [5, 6],
      [10, 11],
    ]) {
      const range = { from: START + from * HOUR, to: START + to * HOUR };
      const { saved, wouldSave } = (await report(enforced.world, range)).total;
      near(saved[unit], avoided(from, to), 0.01);
      expect([saved.dollars, wouldSave.dollars]).toEqual([expect.closeTo(saved[unit] * price), 0]);

      const { total } = await report(observed.world, range);
      near(total.wouldSave.taskHours, avoided(from, to), 0.03);
      expect([total.saved.dollars, total.net]).toEqual([0, -total.ebbCost]);
      const forWaker = total.wouldSave.dollars - total.ebbCost - total.netIfEnforced;
      expect([total.costs.wakers, forWaker]).toEqual([0, expect.closeTo((to - from) * WAKER_HOUR, 6)]);
    }
    const whole = await report(enforced.world);
    expect([whole.total.saved.sleeps, whole.warnings]).toEqual([3, []]);
    const { compute } = enforced.world.controlPlane.spokes.get("eu-west-1").waker;
    near(whole.total.costs.wakers, (compute.hours() * WAKER_HOUR) / 2, 0.01);
    expect(whole.total.costs.requests).toBe(0);
  });

  it("credits the hosts of a shared pool once, whichever claim is asked about", async () => {
    const world = new TestWorld();
    const [web] = world.enrol();
    const sharing = (service, spec) =>
      world.enrol(claim({ spokes: [spoke("eu-west-1", { service })], ...spec }, { name: service }), {
        provider: web.provider,
      });
    sharing("api", { sleep: { after: "1h" } });
    sharing("cart", { mode: "Paused" });
    await world.runFor(4 * HOUR);
    const { total, byClaim } = await report(world);
    near(total.saved.instanceHours, 6 * 4 - billed(web), 0.02);
    expect(byClaim.map(({ saved }) => Math.round(saved.instanceHours))).toEqual([6, 0, 7]);
    expect((await report(world, { claim: "shop/api" })).byClaim).toEqual([byClaim[0]]);
  });

  it("saves nothing on hosts that stay", async () => {
    const world = new TestWorld();
    const [web] = world.enrol();
    await world.untilPhase("Draining");
    web.provider.group.minSize = 2;
    await world.runFor(25 * MINUTE);
    const { saved } = (await report(world)).total;
    expect(saved.taskHours).toBeGreaterThan(0.5);
    expect([saved.instanceHours, saved.dollars, billed(web)]).toEqual([
      0,
      0,
      expect.closeTo((2 * (world.now - START)) / HOUR),
    ]);
  });
});

describe("what ebb cost", () => {
  const [EU, US] = ["eu-west-1", "us-east-1"];
  const spilling = (mode) =>
    claim({ mode, spokes: [spoke(US), spoke(EU, { spillTo: [US] })], spill: { belowRequestsPerMinute: 100 } });
  const monthly = ({ costs }, hours) =>
    Object.fromEntries(Object.entries(costs).map(([kind, cost]) => [kind, Math.round((cost * 730) / hours)]));

  it("includes spilled requests and the tasks that the cover adds for them, as the simulator bills them", async () => {
    const run = async (mode) => {
      const world = new TestWorld();
      const [us, eu] = world.enrol(spilling(mode), { capacity: "fargate", requestsPerTask: 60, maxTasks: 10 });
      world.traffic(us, 108);
      const { counts } = world.traffic(eu, 60);
      await world.runFor(5 * HOUR);
      return { counts, cover: billed(us), all: billed(us) + billed(eu), total: (await report(world)).total, world };
    };
    const [enforced, observed] = [await run("Enforce"), await run("Observe")];
    const { costs, saved, net } = enforced.total;
    near(costs.requests, (enforced.counts.spilled * 0.4) / 1e6, 0.02);
    near(costs.coverTasks, (enforced.cover - observed.cover) * FARGATE_TASK_HOUR, 0.05);
    near(saved.dollars - costs.coverTasks, (observed.all - enforced.all) * FARGATE_TASK_HOUR, 0.05);
    expect(observed.total.costs).toMatchObject({ requests: 0, coverTasks: 0 });
    expect(Math.abs(observed.total.netIfEnforced - net)).toBeLessThan(0.05 * saved.dollars);

    enforced.world.fail(({ caller, api }) => caller === "auditor" && api === "cloudWatch", "AccessDeniedException");
    expect((await report(enforced.world)).warnings).toEqual([expect.stringMatching(/Spilled.*left out.*AccessDenied/)]);
  });

  it("includes the waker for as long as it ran, at its spoke's size and prices", async () => {
    const world = new TestWorld({ config: config({ [EU]: { waker: { tasks: 3 } } }) });
    world.enrol(claim({ mode: "Observe" }), { capacity: "fargate" });
    await world.runFor(HOUR);
    world.apply(claim({ sleep: { after: "2h" } }, { generation: 2 }));
    await world.runFor(HOUR);
    const prices = pricesSchema.parse({ spokeFactor: { [EU]: 2 }, heldThousand: 0.37 });
    near((await report(world, { prices })).total.costs.wakers, 3 * WAKER_HOUR, 0.03);
  });

  it("includes the cluster, the waker's endpoints and the spill paths that ebb.yaml deploys", async () => {
    const world = new TestWorld();
    world.enrol(spilling("Paused"), { capacity: "fargate" });
    await world.runFor(HOUR);
    const withConfig = (config) => savings({ ...drivenInstallationOf(world), config }, { from: 0, to: world.now });
    const { total, bySpoke } = await withConfig(async () => loadConfig("examples/ebb.yaml"));
    expect(monthly(total, 1)).toMatchObject({ hub: 10, cluster: 413, spokes: 274, spillPaths: 359, services: 2 });
    expect([total.net, bySpoke[0].net + bySpoke[1].net]).toEqual([-total.ebbCost, expect.closeTo(total.net, 9)]);

    // The simulated spokes reach each other's origins without a private path.
    expect(monthly((await report(world)).total, 1)).toMatchObject({ cluster: 0, spokes: 11, spillPaths: 0 });
    const unknown = await withConfig(() => Promise.reject(new InputError("There is no ebb.yaml.")));
    expect([monthly(unknown.total, 1).spillPaths, unknown.warnings]).toEqual([68, [expect.stringMatching(/--config/)]]);
  });

  const mixed = (OnDemandBaseCapacity, OnDemandPercentageAboveBaseCapacity) => ({
    MixedInstancesPolicy: { InstancesDistribution: { OnDemandBaseCapacity, OnDemandPercentageAboveBaseCapacity } },
  });
  const strategy = (base) => ({
    capacityProviderStrategy: [
      { capacityProvider: "FARGATE", base, weight: 1 },
      { capacityProvider: "FARGATE_SPOT", weight: 3 },
    ],
  });
  it.each([
    ["fargate", { capacityProviderStrategy: [{ capacityProvider: "FARGATE_SPOT" }] }, 1],
    ["fargate", strategy(0), 0.75],
    ["fargate", strategy(2), 0],
    ["ec2", mixed(0, 0), 1],
    ["ec2", mixed(1, 50), 0.25],
  ])("prices Spot as Spot: %s with %j", async (capacity, fields, share) => {
    const world = new TestWorld();
    world.enrol(claim(), { capacity });
    await world.runFor(HOUR);
    const onDemand = (await report(world)).total.saved.dollars;
    world.cloud.intercept(async (_, proceed) => {
      const reply = await proceed();
      const list = capacity === "ec2" ? "AutoScalingGroups" : "services";
      return reply[list] ? { ...reply, [list]: reply[list].map((each) => ({ ...each, ...fields })) } : reply;
    });
    expect((await report(world)).total.saved.dollars / onDemand).toBeCloseTo(1 - 0.7 * share, 6);
  });
});

describe("the report", () => {
  it("adds up alike by claim, spoke and namespace, and charges ebb's cost only while a claim exists", async () => {
    const world = new TestWorld();
    const fargate = { capacity: "fargate" };
    world.enrol(claim({ minWarmSpokes: 0, spokes: [spoke("eu-west-1"), spoke("us-east-1")] }), fargate);
    world.enrol(claim({ spokes: [spoke("eu-west-1", { service: "books" })] }, { namespace: "finance" }), fargate);
    await world.runFor(HOUR);
    world.remove("finance/web");
    await world.runFor(HOUR);
    const { total, byClaim, bySpoke, byNamespace } = await report(world, { from: 0 });
    expect(total.ebbCost - total.costs.wakers).toBeCloseTo(((2 * (10 + 3 * 3.6 + 2) + 1) * HOUR) / MONTH_MS, 4);
    for (const rows of [byClaim, bySpoke, byNamespace]) {
      expect(rows.map(({ saved }) => saved.dollars > 0)).toEqual([true, true]);
      expect(rows[0].net + rows[1].net).toBeCloseTo(total.net, 9);
    }
    expect((await report(world, { spoke: "us-east-1" })).bySpoke).toEqual([bySpoke[1]]);
  });

  it("prices a task by its size and the user's table, and says when it had to assume the size", async () => {
    const world = new TestWorld();
    const [web] = world.enrol(claim(), { capacity: "fargate" });
    web.service.settings.taskSize = { cpu: 4096, memory: 8192 };
    await world.runFor(60 * MINUTE);
    const prices = pricesSchema.parse({ fargate: { vcpuHour: 1 }, spokeFactor: { "eu-west-1": 0.5 } });
    const { saved } = (await report(world, { prices })).total;
    expect(saved.dollars / saved.taskHours).toBeCloseTo(0.5 * (4 + 8 * 0.004445));

    world.fail(({ caller }) => caller === "auditor", "AccessDeniedException");
    const { total, warnings } = await report(world);
    expect(total.saved.dollars / total.saved.taskHours).toBeCloseTo(FARGATE_TASK_HOUR);
    expect(warnings).toEqual([expect.stringMatching(/1 vCPU and 2 GiB.*AccessDenied/)]);
  });

  it("sizes more services than ECS's quota allows at once", async () => {
    const world = new TestWorld();
    world.enrol(claim(), { capacity: "fargate" });
    await world.untilPhase("Asleep");
    const [record, entries] = [await world.record("shop/web"), [...world.audit]];
    world.controlPlane.sweeping = false;
    for (let copy = 0; copy < 150; copy++) {
      const name = `web-${copy}`;
      world.provide(claim({ spokes: [spoke("eu-west-1", { service: name })] }), () => ({
        capacity: "fargate",
        tasks: 0,
      }));
      const renamed = (value) => JSON.parse(JSON.stringify(value).replace(/(?<=["/])web"/g, `${name}"`));
      const { lease } = await world.store.acquire(`claim:shop/${name}`, "test", world.now, MINUTE);
      await world.store.commit(lease, world.now, renamed(record), renamed(entries));
    }
    await world.runFor(MINUTE);
    expect(await report(world)).toMatchObject({ total: { saved: { sleeps: 151 } }, warnings: [] });
  });

  it("prices an instance by its family and size, unless the user's table has it", () => {
    const types = ["t3.small", "m6i.xlarge", "c7g.4xlarge", "constructor"];
    expect(types.map((type) => instanceHourPrice(DEFAULT_PRICES, type))).toEqual([0.0208, 0.192, 0.58, 0.096]);
    const prices = pricesSchema.parse({ instanceHour: { "m6i.xlarge": 0, other: 2 } });
    expect(types.map((type) => instanceHourPrice(prices, type))).toEqual([0.0208, 0, 0.58, 2]);
  });
});
