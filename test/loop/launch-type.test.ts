import { describe, expect, it } from "vitest";
import { TAGS } from "../../shared/api/names.ts";
import { MINUTE } from "../../shared/api/time.ts";
import { awsError } from "../../sim/cloud/api.ts";
import { Task } from "../../sim/cloud/task.ts";
import { excuseRestore, runRestore, stopHub, withoutTables } from "../operate/spokes-support.ts";
import { claim, scalesWaker, spoke, TestWorld } from "../support/world.ts";

/** Two tasks on a group of three hosts, so that its capacity cannot be told from the service's. */
function start() {
  const world = new TestWorld();
  const [web] = world.enrol(claim(), { launchType: "EC2", zones: 2 });
  const { group } = web.provider;
  group.addRunning();
  return { world, web, group };
}

async function asleep() {
  const scene = start();
  await scene.world.until(() => scene.group.instances.size === 0);
  await scene.world.runFor(2 * MINUTE);
  return scene;
}

async function expectAsFound({ world, web, group }, desired = 3) {
  await world.until(() => web.service.count("RUNNING") === 2 && Object.keys(group.tags).length === 1, 25 * MINUTE);
  expect([group.desired, group.minSize, group.tags]).toEqual([desired, 0, { [TAGS.pool]: "true" }]);
}

function neighbourOf({ world, web }) {
  const name = { spoke: web.spoke, cluster: "apps", service: "cart", namespace: "shop" };
  return world.addWorkload({ ...name, provider: web.provider, minTasks: 0, tasks: 0 });
}

const poolStatus = ({ audit }) => audit.findLast((entry) => entry.claim.startsWith("pool:"));
const isDraining = ({ provider }) => [...provider.hosts.values()].some(({ status }) => status === "DRAINING");

describe("the hosts of the EC2 launch type", () => {
  it("go when the service sleeps, and all come back when it wakes", async () => {
    const scene = await asleep();
    expect([scene.group.desired, scene.group.tags[TAGS.desiredCapacity]]).toEqual([0, "3 in apps"]);
    const { counts } = scene.world.traffic(scene.web, 12);
    expect(await scene.world.untilPhase("Awake")).toBeLessThan(3 * MINUTE);
    await expectAsFound(scene);
    expect(counts.lost).toBe(0);
  });

  it("all stay while a neighbour wants a task, and come back when it is started again", async () => {
    const scene = start();
    const { world, group } = scene;
    const { service, scaling } = neighbourOf(scene);
    scaling.suspended.scaleIn = true;
    service.setDesiredCount(1);
    await world.untilPhase("Asleep");
    await world.runFor(3 * MINUTE);
    expect([group.desired, poolStatus(world).message]).toEqual([3, "Every host stays while cart is awake."]);
    service.setDesiredCount(0);
    await world.until(() => group.instances.size === 0, 10 * MINUTE);
    service.setDesiredCount(1);
    await world.until(() => service.count("RUNNING") === 1, 5 * MINUTE);
    expect([group.desired, await world.phase()]).toEqual([3, "Asleep"]);
  });

  it("come back with the first of two sleepers to wake", async () => {
    const { world, web, group } = start();
    const cart = claim({ spokes: [spoke(web.spoke, { service: "cart" })] }, { name: "cart" });
    const [other] = world.enrol(cart, { provider: web.provider, minTasks: 1 });
    await world.until(() => group.instances.size === 0);
    await world.request(other);
    await world.untilPhase("Awake", web.spoke, "shop/cart", 5 * MINUTE);
    expect([group.desired, await world.phase()]).toEqual([3, "Asleep"]);
  });

  it("all stay while one runs a standalone task", async () => {
    const { world, web, group } = start();
    web.provider.placeRunning(
      new Task(web.region.place, { cluster: "apps", group: "family:job", capacity: web.provider }),
    );
    await world.untilPhase("Asleep");
    await world.runFor(3 * MINUTE);
    expect([group.instances.size, poolStatus(world).reason]).toEqual([3, "HostsInUse"]);
  });

  it.each([
    [1, 3],
    [5, 5],
  ])("stay if a scheduled action asks for %i during the sleep, and a wake leaves %i", async (asked, after) => {
    const scene = await asleep();
    const { world, web, group } = scene;
    group.setDesired(asked);
    await world.runFor(10 * MINUTE);
    expect([group.instances.size, poolStatus(world).reason]).toEqual([asked, "HostsKept"]);
    await world.request(web);
    await expectAsFound(scene, after);
  });

  it.each([
    ["the claim is paused", ({ world }) => world.apply(claim({ mode: "Paused" }))],
    ["the claim is deleted", ({ world }) => world.remove("shop/web")],
    ["the table is lost", ({ world }) => world.store.empty()],
    [
      "another tool removes ebb's tag just before a wake",
      ({ world, web, group }) => {
        delete group.tags[TAGS.desiredCapacity];
        return world.request(web);
      },
    ],
    [
      "ebb restore runs with no hub",
      ({ world }) => {
        stopHub(world);
        return runRestore(world, withoutTables(world));
      },
    ],
    [
      "the spoke's stack is deleted",
      async ({ world }) => {
        stopHub(world);
        const answers = [];
        void world.controlPlane.tearDown(world.spoke("eu-west-1")).then(({ Status }) => answers.push(Status));
        await world.until(() => answers.includes("SUCCESS"), 15 * MINUTE);
        excuseRestore(world);
      },
    ],
  ])("come back when %s", async (_, happen) => {
    const scene = await asleep();
    await happen(scene);
    await expectAsFound(scene);
  });

  it("come back when the group loses its opt-in tag", async () => {
    const { world, group } = await asleep();
    delete group.tags[TAGS.pool];
    await world.until(() => group.desired === 3, 2 * MINUTE);
  });

  it("come back after a termination that lands once the service is awake", async () => {
    const scene = start();
    const { world, web, group } = scene;
    const late = [];
    const heal = world.cloud.intercept(({ operation, input }, proceed) => {
      if (operation !== "TerminateInstanceInAutoScalingGroup") return proceed();
      world.checker.origins.set(input, { since: world.now, late: true });
      throw awsError("TimeoutError", `Call ${late.push(proceed)} got no answer.`);
    });
    await world.until(() => late.length > 0);
    heal();
    world.traffic(web, 12);
    await world.runFor(5 * MINUTE);
    await late[0]();
    expect(group.desired).toBe(2);
    await world.until(() => group.desired === 3, 2 * MINUTE);
    await expectAsFound(scene);
  });

  it.each([
    ["while the service sleeps", ({ world, group }) => world.until(() => group.instances.size === 0)],
    ["with the hosts drained", ({ world, web }) => world.until(() => isDraining(web))],
    [
      "having set only the count",
      async ({ world, web, group }) => {
        await world.until(() => group.instances.size === 0);
        web.scaling.suspended.scaleOut = false;
        web.service.setDesiredCount(2);
      },
    ],
  ])("are started by the spoke if the hub goes %s", async (_, reach) => {
    const scene = start();
    const { world, web, group } = scene;
    await reach(scene);
    stopHub(world);
    await world.request(web);
    await world.until(() => web.service.count("RUNNING") === 2, 4 * MINUTE);
    expect([group.desired, isDraining(web)]).toEqual([3, false]);
  });
});

it.each([
  ["is not opted in", "TagMissing", TAGS.pool, (group) => delete group.tags[TAGS.pool]],
  ["has a minimum", "PoolCannotRest", "minimum of 1", (group) => Object.assign(group, { minSize: 1 })],
  ["cannot launch", "PoolCannotRest", "Launch", (group) => group.suspended.push("Launch")],
])("a service with the EC2 launch type stays awake if its group %s", async (_, reason, says, change) => {
  const { world, group } = start();
  change(group);
  await world.runFor(20 * MINUTE);
  expect((await world.state()).why).toEqual({ reason, message: expect.stringContaining(says) });
  const writes = world.writes().filter(({ api }) => api === "autoScaling" || api === "ecs");
  expect(writes.filter((call) => !scalesWaker(call))).toEqual([]);
});
