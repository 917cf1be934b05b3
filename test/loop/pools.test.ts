import { describe, expect, it } from "vitest";
import { TAGS } from "../../shared/api/names.ts";
import { drainingTag } from "../../shared/api/restore-tags.ts";
import { HOUR, MINUTE, SECOND } from "../../shared/api/time.ts";
import { Task } from "../../sim/cloud/task.ts";
import { addProvider } from "../../sim/workload.ts";
import { claim, spoke, TestWorld } from "../support/world.ts";

function sharedPool(world, settings = {}) {
  const { account, region } = world.spoke("eu-west-1");
  return Object.assign(addProvider(world.cloud.region(account, region), "apps", "shared"), settings);
}

function runJob(web) {
  const job = new Task(web.region.place, { cluster: "apps", group: "family:job", capacity: web.provider });
  web.provider.placeRunning(job);
  return job;
}

describe("hosts", () => {
  it.each([1, 2, 3, 4, 5])("are each gone within 2 minutes of their last task stopping (seed %i)", async (seed) => {
    const world = new TestWorld({ seed });
    const [web] = world.enrol(claim(), { tasks: 4, minTasks: 4 });
    if (seed === 5) web.region.defaultBus.loses = () => true;
    const hosts = [...web.provider.hosts.values()];
    const emptied = new Map();
    const lingered = new Map();
    await world.until(() => {
      for (const host of hosts) {
        if (host.tasks.size === 0 && !emptied.has(host)) emptied.set(host, world.now);
        if (web.provider.group.instances.has(host.instanceId) && emptied.has(host))
          lingered.set(host, world.now - emptied.get(host));
      }
      return web.provider.group.instances.size === 0;
    });
    expect(lingered.size).toBe(4);
    expect(Math.max(...lingered.values())).toBeLessThan(2 * MINUTE);
  });

  it("keep a draining tag that no record explains, for as long as a lost pass could still drain one", async () => {
    const world = new TestWorld();
    const [web] = world.enrol(claim({ sleep: { after: "2h" } }));
    web.provider.group.tags[TAGS.draining] = drainingTag(["i-0123456789abcdef0"]);
    await world.runFor(14 * MINUTE);
    expect(Object.keys(web.provider.group.tags)).toContain(TAGS.draining);
    await world.runFor(20 * MINUTE);
    expect(Object.keys(web.provider.group.tags)).not.toContain(TAGS.draining);
  });

  it("that hold only daemons go though their protection sticks, and one with a standalone job stays", async () => {
    const world = new TestWorld();
    const provider = sharedPool(world, { protectionSticks: true });
    provider.daemons.push("logs", "metrics");
    const [web] = world.enrol(claim(), { provider });
    const job = runJob(web);
    await world.runFor(2 * HOUR);
    expect([...provider.hosts.values()]).toEqual([job.host]);
    expect(job.host.status).toBe("ACTIVE");
    expect(world.audit.at(-1)).toMatchObject({ claim: "pool:eu-west-1/shared", reason: "HostsInUse" });

    job.stop();
    await world.until(() => provider.group.instances.size === 0, 2.5 * MINUTE);
  });

  it("that another service uses stay, and both services can sleep and wake in turn", async () => {
    const world = new TestWorld();
    const provider = sharedPool(world, { tasksPerHost: 2 });
    const [web] = world.enrol(claim(), { provider, tasks: 3, minTasks: 3 });
    const [api] = world.enrol(claim({ spokes: [spoke("eu-west-1", { service: "api" })] }, { name: "api" }), {
      provider,
    });
    const flow = world.traffic(api, 12);
    await world.runFor(HOUR);
    expect(provider.hosts.size).toBe(2);
    expect(flow.counts.direct).toBe(flow.counts.total);

    flow.perMinute = 0;
    await world.until(() => provider.group.instances.size === 0);
    world.traffic(web, 12);
    flow.perMinute = 12;
    await world.runFor(4 * MINUTE);
    expect([web.service.count("RUNNING"), api.service.count("RUNNING"), provider.group.minSize]).toEqual([3, 2, 0]);
  });

  it("are put back into service when a task lands on them as they are drained", async () => {
    const world = new TestWorld();
    const [web] = world.enrol();
    let job = null;
    world.cloud.intercept((call, proceed) => {
      if (call.operation === "UpdateContainerInstancesState") job ??= runJob(web);
      return proceed();
    });
    await world.runFor(HOUR);
    expect(job.lastStatus).toBe("RUNNING");
    expect([...web.provider.hosts.values()].map(({ status }) => status)).toEqual(["ACTIVE"]);
  });

  it("start at once on a wake, all of them, and the group's minimum is put back", async () => {
    const world = new TestWorld();
    const [web] = world.enrol(claim(), { tasks: 6, minTasks: 6 });
    await world.runFor(HOUR);
    world.traffic(web, 12);
    await world.runFor(10 * SECOND);
    expect(web.provider.group.instances.size).toBe(6);
    await world.until(() => web.service.count("RUNNING") === 6, 150 * SECOND);
    await world.runFor(MINUTE);
    expect(web.provider.group).toMatchObject({ minSize: 0 });
    expect(web.provider.group.tags).not.toHaveProperty("ebb.dev/raised-minimum");
  });

  it("are not started again for tasks that their owner has already started", async () => {
    const world = new TestWorld();
    const [web] = world.enrol();
    await world.runFor(HOUR);
    const reconnect = world.fail(({ api }) => api === "ecs");
    web.service.setDesiredCount(2);
    await world.until(() => web.service.count("RUNNING") === 2);
    reconnect();
    await world.untilPhase("Awake");
    await world.runFor(MINUTE);
    expect(web.provider.group.instances.size).toBe(2);
  });

  it("keep a minimum that the owner sets during a wake", async () => {
    const world = new TestWorld();
    const [web] = world.enrol();
    await world.runFor(HOUR);
    world.traffic(web, 12);
    await world.runFor(30 * SECOND);
    web.provider.group.minSize = 1;
    await world.runFor(HOUR);
    expect(web.provider.group.minSize).toBe(1);
  });

  it("that cannot be had raise an alert, and the wake completes when capacity returns", async () => {
    const world = new TestWorld();
    const [web] = world.enrol();
    await world.runFor(HOUR);
    web.provider.group.outOfCapacity = true;
    const { counts } = world.traffic(web, 12);
    await world.runFor(40 * MINUTE);
    expect(world.audit.filter(({ event }) => event === "WakeOverdue")).toHaveLength(1);
    web.provider.group.outOfCapacity = false;
    await world.untilPhase("Awake");
    expect(counts.lost).toBe(0);
    expect(counts.refused).toBeGreaterThan(400);
  });
});

it("drains no host for a service that began to wake while the hosts were being read", async () => {
  const world = new TestWorld();
  const [web] = world.enrol();
  await world.until(() => web.service.desiredCount === 0);
  let wantedAt = 0;
  world.cloud.intercept(async ({ operation }, proceed) => {
    const reply = await proceed();
    if (operation !== "DescribeContainerInstances" || web.service.tasks.size > 0 || wantedAt) return reply;
    wantedAt = world.now;
    world.traffic(web, 12);
    await world.cloud.clock.sleep(9 * SECOND);
    return reply;
  });
  await world.until(() => wantedAt);
  await world.untilPhase("Awake");
  expect(world.writes(wantedAt).filter(({ input }) => input.status === "DRAINING")).toEqual([]);
});
