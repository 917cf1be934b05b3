import { describe, expect, it } from "vitest";
import { DAY, HOUR, MINUTE } from "../../shared/api/time.ts";
import { keepConnected } from "../../sim/client.ts";
import { claim, TestWorld } from "../support/world.ts";
import { host } from "./rules.ts";

/** `shared` puts a second service on its load balancer. */
function start({ shared = false, sleep = {}, ...options } = {}) {
  const world = new TestWorld();
  const [web] = world.enrol(claim({ sleep: { after: "10m", ...sleep } }), { capacity: "fargate", ...options });
  const rule = { listener: web.listener, priority: 7, conditions: host("other") };
  const settings = { spoke: web.spoke, cluster: "apps", service: "other", namespace: "shop", host: "other", rule };
  const other = shared ? world.addWorkload({ ...settings, capacity: "fargate" }) : undefined;
  return { world, web, other, connect: (to, forMs) => world.cloud.clock.spawn(keepConnected(to, forMs)) };
}

async function expectKeptAwake(world, words) {
  await world.runFor(40 * MINUTE);
  expect((await world.state()).why).toEqual({ reason: "OpenConnections", message: expect.stringContaining(words) });
  expect((await world.state()).cycle.phase).toBe("Awake");
}

describe("an open connection", () => {
  it.each([
    ["a load balancer of its own", {}, "has stayed open"],
    ["a Network Load Balancer", { loadBalancer: "nlb" }, "has stayed open"],
    ["a shared load balancer, if the service speaks gRPC", { shared: true, protocol: "grpc" }, "speaks gRPC"],
  ])("keeps its service awake until it closes, on %s", async (_, options, words) => {
    const { world, web, connect } = start(options);
    connect(web, 45 * MINUTE);
    await expectKeptAwake(world, words);
    expect(world.transitions()).toEqual([]);
    expect(await world.untilPhase("Diverting")).toBeLessThan(20 * MINUTE);
    expect(web.connectionsCut).toBe(0);
  });

  it.each([{}, { shared: true, protocol: "grpc" }])("is cut with sleep.cutConnections: %j", async (options) => {
    const { world, web, connect } = start({ ...options, sleep: { cutConnections: true } });
    connect(web, HOUR);
    await world.until(() => web.connectionsCut > 0, 25 * MINUTE);
    // The client connects again, and that wakes it.
    await world.untilPhase("Waking", undefined, undefined, MINUTE);
  });

  it("to a neighbour does not keep a service awake that is not known to have any", async () => {
    const { world, other, connect } = start({ shared: true });
    connect(other, HOUR);
    expect(await world.untilPhase("Diverting")).toBeLessThan(15 * MINUTE);
  });

  it("that once came through the waker makes the service one that is known to, for 30 days", async () => {
    const { world, web, other, connect } = start({ shared: true });
    await world.untilPhase("Asleep");
    connect(web, 2 * MINUTE);
    connect(other, 31 * DAY);
    await expectKeptAwake(world, "has served a WebSocket or a stream");
    expect(web.connectionsCut).toBe(0);
    world.controlPlane.sweeping = false;
    await world.runFor(29 * DAY);
    expect(web.service.counted.stops).toBe(1);
    await world.runFor(DAY);
    world.controlPlane.sweeping = true;
    await world.untilPhase("Asleep");
  });

  it.each([
    [1, "Awake"],
    [2, "Asleep"],
  ])("with sleep.belowConnections at %i leaves the service %s", async (belowConnections, phase) => {
    const { world, web, other, connect } = start({ shared: true, protocol: "grpc", sleep: { belowConnections } });
    connect(other, HOUR);
    await world.runFor(30 * MINUTE);
    expect([await world.phase(), web.connectionsCut]).toEqual([phase, 0]);
  });
});

it("a gRPC service on a shared load balancer sleeps when that has no connection at all", async () => {
  const { world, web } = start({ shared: true, protocol: "grpc" });
  await world.request(web);
  expect(await world.untilPhase("Diverting")).toBeLessThan(15 * MINUTE);
});
