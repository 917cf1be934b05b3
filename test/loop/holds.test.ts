import { describe, expect, it } from "vitest";
import { DAY, HOUR, MINUTE, SECOND } from "../../shared/api/time.ts";
import { claim, START, spoke, TestWorld } from "../support/world.ts";

describe("keepAwake", () => {
  it("has the service ready when a window opens, holds it, and lets it sleep after", async () => {
    const world = new TestWorld();
    const [web] = world.enrol(
      claim({ keepAwake: [{ days: ["Mon"], from: "09:00", to: "11:00", timeZone: "Europe/Paris" }] }),
    );
    const at = (hours) => world.cloud.clock.runUntil(START + hours * HOUR);
    await at(7.75);
    expect(await world.phase()).toBe("Asleep");
    await at(8);
    expect([await world.phase(), web.service.count("RUNNING")]).toEqual(["Awake", 2]);
    await at(9.99);
    expect((await world.state()).why.reason).toBe("KeepAwake");
    await at(10.5);
    expect(await world.phase()).toBe("Asleep");
    await world.runFor(DAY);
    expect(world.wakeReasons()).toEqual(["KeepAwake"]);
  });
});

describe("dependsOn", () => {
  const named = (name, dependsOn) => claim({ spokes: [spoke("eu-west-1", { service: name })], dependsOn }, { name });
  const moved = (world, name, to) =>
    Date.parse(world.transitions("eu-west-1", `shop/${name}`).findLast((entry) => entry.to === to).time);

  it("makes a chain sleep from the front, and start together", async () => {
    const world = new TestWorld();
    const [[web], [api], [db]] = [named("web", ["api"]), named("api", ["db"]), named("db", [])].map((each) =>
      world.enrol(each, { capacity: "fargate" }),
    );
    await world.runFor(HOUR);
    expect(moved(world, "api", "Diverting")).toBeGreaterThanOrEqual(moved(world, "web", "Asleep"));
    expect(moved(world, "db", "Diverting")).toBeGreaterThanOrEqual(moved(world, "api", "Asleep"));

    const { counts } = world.traffic(web, 12);
    await world.until(() => web.service.desiredCount > 0, 2 * MINUTE);
    await world.until(() => api.service.desiredCount > 0 && db.service.desiredCount > 0, 3 * SECOND);
    await world.runFor(HOUR);
    expect([(await world.state("eu-west-1", "shop/db")).why.reason, counts.lost]).toEqual(["NeededByDependent", 0]);
  });

  it("holds a request until a slow dependency of a dependency serves too", async () => {
    const world = new TestWorld();
    const [web] = world.enrol(named("web", ["api"]), { capacity: "fargate", idleTimeout: "5m" });
    world.enrol(named("api", ["db"]), { capacity: "fargate" });
    const [db] = world.enrol(named("db", []));
    await world.runFor(HOUR);
    let healthyOnArrival = 0;
    web.service.onRequest = () => {
      healthyOnArrival = db.service.healthyTasks;
    };
    const { status, waitedMs } = await world.request(web);
    expect([status, waitedMs > MINUTE, healthyOnArrival > 0]).toEqual([200, true, true]);
  });

  it("does not let a dependency that cannot wake keep a service down", async () => {
    const world = new TestWorld();
    const [[web], [db]] = [named("web", ["db", "absent"]), named("db", [])].map((each) =>
      world.enrol(each, { capacity: "fargate" }),
    );
    await world.runFor(HOUR);
    db.service.crashing = true;
    world.traffic(web, 12);
    expect(await world.untilPhase("Awake")).toBeLessThan(7 * MINUTE);
    expect((await world.state()).warnings.join()).toContain("dependsOn names absent");
  });

  it("refuses a cycle, keeps its members awake, and recovers when it is broken", async () => {
    const world = new TestWorld();
    for (const each of [named("web", ["api"]), named("api", ["db"]), named("db", ["web"])]) world.enrol(each);
    await world.runFor(HOUR);
    expect((await world.state()).why).toMatchObject({
      reason: "DependencyCycle",
      message: expect.stringContaining("shop/web > shop/api > shop/db > shop/web"),
    });
    world.apply(named("db", []));
    await world.untilPhase("Asleep", "eu-west-1", "shop/db");
  });
});

describe("probes", () => {
  const probe = { target: "/healthz", headers: { "user-agent": ["Mozilla/5.0 (UptimeBot 2)"] } };
  const monitored = claim({ probes: [{ path: "/healthz", userAgent: "uptimebot", requestsPerMinute: 2 }] });

  function monitor(world, web) {
    const statuses = new Set();
    const request = { method: "GET", body: Buffer.alloc(0), ...probe };
    const call = async () => statuses.add((await web.region.alb.handle(web.listener, request, "203.0.113.9")).status);
    world.cloud.clock.every(30 * SECOND, 7 * SECOND, () => world.cloud.clock.spawn(call()));
    return statuses;
  }

  it("neither keep a service awake nor wake it, and are always answered", async () => {
    const world = new TestWorld();
    const [web] = world.enrol(monitored);
    const statuses = monitor(world, web);
    await world.runFor(6 * HOUR);
    expect(world.transitions().map(({ to }) => to)).toEqual(["Diverting", "Draining", "Asleep"]);
    expect([...statuses]).toEqual([200]);
  });

  it("see the outage when a wake is overdue", async () => {
    const world = new TestWorld();
    const [web] = world.enrol(monitored);
    await world.runFor(HOUR);
    web.provider.group.outOfCapacity = true;
    await world.request(web);
    expect((await world.request(web, probe)).status).toBe(200);
    await world.runFor(10 * MINUTE);
    expect((await world.request(web, probe)).status).toBe(503);
  });

  it.each([{ target: "/?q=shoes" }, { headers: { accept: ["text/html"] } }, { headers: { cookie: ["a=1"] } }])(
    "with no user agent do not swallow %j",
    async (request) => {
      const world = new TestWorld();
      const [web] = world.enrol(claim({ probes: [{ path: "/", requestsPerMinute: 1 }] }), { capacity: "fargate" });
      await world.untilPhase("Asleep");
      expect((await world.request(web)).headers["x-ebb-state"]).toEqual(["asleep"]);
      expect((await world.request(web, request)).servedBy).toBe("eu-west-1");
    },
  );

  it("do not hide real traffic", async () => {
    const world = new TestWorld();
    const [web] = world.enrol(monitored);
    monitor(world, web);
    world.traffic(web, 0.5);
    await world.runFor(3 * HOUR);
    expect(world.transitions()).toEqual([]);
  });

  it.each([{ target: "/healthz" }, { ...probe, target: "/healthz/deep" }, { ...probe, method: "POST" }])(
    "are told apart from %j",
    async (request) => {
      const world = new TestWorld();
      const [web] = world.enrol(monitored);
      await world.untilPhase("Asleep");
      await world.request(web, request);
      expect(world.wakeReasons()).toEqual(["Demand"]);
    },
  );
});

describe("busyWhen", () => {
  it.each([
    ["its event", false],
    ["the sweep", true],
  ])("wakes the service by %s, and holds it while the alarm fires", async (_, lost) => {
    const world = new TestWorld();
    const [web] = world.enrol(claim({ busyWhen: [{ alarm: "queue depth" }] }));
    await world.runFor(HOUR);
    world.controlPlane.sweeping = lost;
    web.region.defaultBus.loses = () => lost;
    web.region.alarms.setState("queue depth", "ALARM");
    await world.untilPhase("Waking", undefined, undefined, lost ? MINUTE + 2 * SECOND : 2 * SECOND);
    await world.runFor(2 * HOUR);
    expect((await world.state()).why.reason).toBe("Busy");
    web.region.alarms.setState("queue depth", "OK");
    await world.untilPhase("Asleep");
  });

  it("with a misspelt alarm keeps the service awake", async () => {
    const world = new TestWorld();
    world.provide(claim());
    world.apply(claim({ busyWhen: [{ alarm: "qeue" }] }));
    await world.runFor(HOUR);
    expect((await world.state()).why.message).toContain("qeue does not exist");
  });
});

describe("sleep.belowConnections", () => {
  it("holds a silent service awake while connections are open", async () => {
    const world = new TestWorld();
    const [web] = world.enrol(claim({ sleep: { after: "10m", belowConnections: 5 } }));
    const dimensions = { LoadBalancer: web.listener.loadBalancer.arn.split(":loadbalancer/")[1] };
    const connections = web.region.metrics.series("AWS/ApplicationELB", "ActiveConnectionCount", dimensions);
    let open = 6;
    world.cloud.clock.every(MINUTE, 0, () => connections.add(open));
    await world.runFor(HOUR);
    expect((await world.state()).why.reason).toBe("OpenConnections");
    open = 4;
    await world.untilPhase("Asleep");
  });
});
