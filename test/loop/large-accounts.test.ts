import { describe, expect, it, onTestFinished } from "vitest";
import { RECONCILE_TIMEOUT_MS } from "../../shared/api/limits.ts";
import { HOUR, MINUTE, SECOND } from "../../shared/api/time.ts";
import { recordKeys } from "../../shared/store/store.ts";
import { addProvider } from "../../sim/workload.ts";
import { claim, TestWorld } from "../support/world.ts";

/** Its test fails if a batch takes longer than Lambda would allow. */
function timedWorld() {
  const world = new TestWorld();
  const { reconcile } = world.controlPlane;
  const invoke = reconcile.invoke.bind(reconcile);
  let overruns = 0;
  reconcile.invoke = (event) => {
    let running = true;
    world.cloud.clock.after(RECONCILE_TIMEOUT_MS, () => {
      if (running) overruns++;
    });
    return invoke(event).finally(() => {
      running = false;
    });
  };
  onTestFinished(() => expect(overruns).toBe(0));
  return world;
}

function slowDown(world, matches, ms) {
  return world.cloud.intercept(async (call, proceed) => {
    if (matches(call)) await world.cloud.clock.sleep(ms);
    return proceed();
  });
}

describe("in an account with 400 hosted zones", () => {
  // Five lists of zones, 34 pages of the largest zone, and one of each other.
  const PAGES = 5 + 34 + 400;

  function large() {
    const world = timedWorld();
    const [web] = world.enrol(claim({ sleep: { after: "2m" } }), { targetType: "instance" });
    const { edge } = web.region;
    for (let zone = 0; zone < 400; zone++) edge.otherZones.set(`zone-${zone}`, zone === 7 ? 10_000 : 4);
    slowDown(world, ({ api }) => api === "route53", 200);
    return {
      ...{ world, edge },
      judge: () => edge.aliases.push({ name: "shop", to: web.listener.loadBalancer, evaluateTargetHealth: true }),
      reads: () => world.calls.filter(({ api }) => api === "route53"),
      record: () => world.store.read(recordKeys.edge("eu-west-1")),
    };
  }

  it("a service sleeps once every page has been read, at one a second", async () => {
    const { world, reads, record } = large();
    await world.untilPhase("Diverting", undefined, undefined, 15 * MINUTE);
    expect(reads()).toHaveLength(PAGES);
    expect(reads().at(-1).at - reads()[0].at).toBeGreaterThan((PAGES - 5) * SECOND);
    expect((await record()).scan).toBeUndefined();
  });

  it("an alias in the last zone keeps the service awake", async () => {
    const { world, judge } = large();
    judge();
    await world.runFor(20 * MINUTE);
    expect((await world.state()).why.reason).toBe("HealthBasedRouting");
    expect(world.transitions()).toEqual([]);
  });

  it.each(["ThrottlingException", "TimeoutError"])("the scan goes on from where a %s stopped it", async (name) => {
    const { world, reads, record } = large();
    await world.until(() => reads().length > 200);
    const recover = world.fail(({ api }) => api === "route53", name);
    await world.until(async () => (await record()).error);
    recover();
    await world.untilPhase("Diverting", undefined, undefined, 15 * MINUTE);
    expect(reads()).toHaveLength(PAGES);
  });

  it("a call that never answers holds up no batch", async () => {
    const { world, reads } = large();
    await world.until(() => reads().length > 200);
    const recover = slowDown(world, ({ api }) => api === "route53", HOUR);
    await world.runFor(4 * RECONCILE_TIMEOUT_MS);
    recover();
    await world.untilPhase("Diverting", undefined, undefined, 15 * MINUTE);
    expect(reads()).toHaveLength(PAGES);
  });

  it.each([
    ["that is still to be read", "zone-99"],
    ["at which the list of zones goes on", "zone-100"],
  ])("the scan outlives a deleted zone %s", async (_, zone) => {
    const { world, edge, judge, reads } = large();
    judge();
    await world.until(() => reads().length > 10);
    edge.otherZones.delete(zone);
    await world.until(async () => (await world.state()).why.reason === "HealthBasedRouting", 25 * MINUTE);
  });
});

it("a pool of 300 hosts empties, though one pass cannot examine them all", async () => {
  const world = timedWorld();
  const { account, region } = world.spoke("eu-west-1");
  const provider = Object.assign(addProvider(world.cloud.region(account, region), "apps", "large"), {
    daemons: ["logs"],
    protectionSticks: true,
  });
  provider.group.zones = ["a", "b", "c"];
  world.enrol(claim({ sleep: { after: "2m" } }), { provider, tasks: 300, minTasks: 300, maxTasks: 300 });
  slowDown(world, ({ api }) => api === "ecs", 60);
  await world.untilPhase("Asleep");
  await world.until(() => provider.group.staying().length === 0, 15 * MINUTE);
  expect(provider.group.terminations.map(({ cause }) => cause)).toEqual(Array(300).fill("Request"));
});
