import { describe, expect, it } from "vitest";
import { milliseconds } from "../../shared/api/duration.ts";
import { HOUR, MINUTE, SECOND } from "../../shared/api/time.ts";
import { isDiverted, isWakerInFront, ownersRules, wakerGroups, wakerRules } from "../../sim/safety/facts.ts";
import { claim, TestWorld } from "../support/world.ts";

async function asleep(options = {}) {
  const world = new TestWorld();
  const [web] = world.enrol(claim(), { capacity: "fargate", tasks: 4, minTasks: 1, ...options });
  web.scaling.suspended.scaleIn = true;
  await world.untilPhase("Asleep");
  await world.runFor(20 * MINUTE);
  return { world, web };
}

describe("other owners", () => {
  it("keep a count that they set during a sleep, and get their floor back", async () => {
    const { world, web } = await asleep();
    web.service.setDesiredCount(1);
    await world.untilPhase("Awake", undefined, undefined, 3 * MINUTE);
    expect([web.service.desiredCount, web.scaling.settings.min, web.scaling.suspended.scaleOut]).toEqual([1, 1, false]);
    expect(world.wakeReasons()).toEqual(["ChangedByOthers"]);
  });

  it("keep a floor that they set during a sleep", async () => {
    const { world, web } = await asleep();
    web.scaling.update(3, 100);
    await world.untilPhase("Awake", undefined, undefined, 3 * MINUTE);
    expect([web.service.desiredCount, web.scaling.settings.min, web.scaling.suspended.scaleOut]).toEqual([3, 3, false]);
  });

  it("keep a maximum that they lower during a sleep", async () => {
    const { world, web } = await asleep();
    web.scaling.update(0, 2);
    await world.request(web);
    expect(web.service.desiredCount).toBe(2);
  });

  it("are not overruled when they put the count back just after ebb set it to zero", async () => {
    const world = new TestWorld();
    const [web] = world.enrol();
    await world.untilPhase("Draining");
    web.service.setDesiredCount(2);
    await world.runFor(5 * MINUTE);
    expect(web.service.counted.stops).toBe(1);
    expect(await world.phase()).toBe("Awake");
  });

  it("may stop a service themselves, and ebb neither starts it nor fronts it", async () => {
    const world = new TestWorld();
    const [web] = world.enrol(claim(), { minTasks: 0, tasks: 2 });
    await world.runFor(MINUTE);
    web.service.setDesiredCount(0);
    await world.runFor(HOUR);
    expect((await world.state()).why.reason).toBe("StoppedByOthers");
    expect(world.transitions()).toEqual([]);
  });

  it("may stop a service whose wake never gets healthy, though requests keep coming", async () => {
    const { world, web } = await asleep();
    web.service.crashing = true;
    world.traffic(web, 12);
    await world.runFor(HOUR);
    web.scaling.update(0, 100);
    web.service.setDesiredCount(0);
    await world.runFor(HOUR);
    expect([web.service.desiredCount, web.scaling.settings.min, isDiverted(web)]).toEqual([0, 0, false]);
    expect((await world.state()).why.reason).toBe("StoppedByOthers");
  });

  it("may stop a service just after a short sleep, when none of ebb's writes is in doubt", async () => {
    const world = new TestWorld();
    const [web] = world.enrol(claim(), { capacity: "fargate", minTasks: 0, tasks: 2 });
    await world.untilPhase("Asleep");
    await world.request(web);
    await world.untilPhase("Awake");
    web.service.setDesiredCount(0);
    await world.runFor(HOUR);
    expect(web.service.desiredCount).toBe(0);
  });

  it("may delete a sleeping service, and ebb clears away what it added", async () => {
    const { world, web } = await asleep();
    web.service.delete();
    await world.runFor(30 * MINUTE);
    expect([isDiverted(web), web.region.elb.groups.size, web.region.alarms.all.size]).toEqual([false, 1, 0]);
  });
});

describe("a waker rule that is replaced between two looks", () => {
  // As when somebody deletes it, and a create that timed out lands afterwards.
  function replaceRule(web) {
    const [rule] = wakerRules(web);
    web.region.elb.setRules(web.listener, ownersRules(web));
    web.region.elb.addRule(web.listener, rule);
  }

  it("settles afresh before the tasks stop", async () => {
    const world = new TestWorld();
    const [web] = world.enrol(claim(), { join: false });
    await world.until(() => isWakerInFront(web));
    await world.runFor(30 * SECOND);
    replaceRule(web);
    const replacedAt = world.cloud.clock.now();
    await world.untilPhase("Asleep");
    const stop = world.writes().find((call) => call.input.desiredCount === 0);
    expect(stop.at - replacedAt).toBeGreaterThanOrEqual(milliseconds(world.config.spokes[0].settle));
    expect(world.wakeReasons()).toEqual([]);
  });

  it("ends a sleep whose stop has yet to land", async () => {
    const world = new TestWorld();
    const [web] = world.enrol(claim(), { join: false });
    const heal = world.fail((call) => call.input.desiredCount === 0);
    await world.untilPhase("Draining");
    replaceRule(web);
    heal();
    await world.runFor(2 * MINUTE);
    expect(world.wakeReasons()).toEqual(["RuleChanged"]);
    expect(web.service.counted.stops).toBe(0);
  });
});

describe("a deployment", () => {
  it("wakes a sleeping service with its saved count", async () => {
    const { world, web } = await asleep();
    web.service.deploy();
    await world.untilPhase("Awake", undefined, undefined, 2 * MINUTE);
    expect(world.wakeReasons()).toEqual(["Deployment"]);
    expect(web.service.desiredCount).toBe(4);
  });

  it("of a bad image keeps the waker in front until a good one is healthy", async () => {
    const { world, web } = await asleep();
    web.service.crashing = true;
    web.service.deploy();
    await world.runFor(HOUR);
    expect(await world.phase()).toBe("Waking");
    expect((await world.request(web)).headers["retry-after"]).toBeDefined();
    web.service.crashing = false;
    web.service.deploy();
    await world.untilPhase("Awake", undefined, undefined, 5 * MINUTE);
  });

  it("holds an idle service awake until it completes", async () => {
    const world = new TestWorld();
    const [web] = world.enrol();
    web.service.crashing = true;
    web.service.deploy();
    await world.runFor(HOUR);
    expect((await world.state()).why.reason).toBe("Deployment");
    web.service.crashing = false;
    await world.untilPhase("Asleep");
  });
});

describe("two claims on one service", () => {
  const created = (name, day, spec) =>
    claim(spec, { name, uid: name, generation: 1, creationTimestamp: `2026-01-0${day}T00:00:00Z` });
  const announce = (world, each, deleted) => {
    world.claims.set(each.metadata.name, each);
    world.controlPlane.announce(each, deleted);
  };

  it("leave it to the older, even if the newer was heard of first and has put it to sleep", async () => {
    const world = new TestWorld();
    const [web] = world.provide(claim());
    announce(world, created("newer", 2));
    await world.untilPhase("Asleep", "eu-west-1", "shop/newer");
    announce(world, created("older", 1, { mode: "Observe" }));
    await world.runFor(2 * HOUR);
    expect((await world.state("eu-west-1", "shop/newer")).why).toMatchObject({
      reason: "HeldByAnotherClaim",
      message: expect.stringContaining("shop/older"),
    });
    expect((await world.state("eu-west-1", "shop/older")).cycle.phase).toBe("WouldSleep");
    expect(web.service.desiredCount).toBe(2);

    announce(world, created("older", 1, { mode: "Observe" }), true);
    await world.untilPhase("Asleep", "eu-west-1", "shop/newer");
  });

  it("do not let an older claim from another namespace keep it from its owner", async () => {
    const world = new TestWorld();
    world.controlPlane.announce(
      claim({ mode: "Observe" }, { namespace: "intruder", uid: "i", creationTimestamp: "2020-01-01T00:00:00Z" }),
    );
    world.provide(claim());
    await world.runFor(MINUTE);
    world.apply(claim());
    await world.untilPhase("Asleep");
    await world.runFor(10 * MINUTE);
    expect((await world.state("eu-west-1", "intruder/web")).why.reason).toBe("NamespaceNotAllowed");
    expect([world.wakeReasons(), world.transitions("eu-west-1", "intruder/web")]).toEqual([[], []]);
  });
});

it("a waker group that somebody deletes as a sleep begins stops no task", async () => {
  const world = new TestWorld();
  const [web] = world.enrol(claim(), { capacity: "fargate", join: false });
  await world.untilPhase("Diverting");
  const { elb } = web.region;
  elb.setRules(web.listener, ownersRules(web));
  for (const { arn } of wakerGroups(web)) elb.groups.delete(arn);
  await world.untilPhase("Awake");
  expect(web.service.counted.stops).toBe(0);
  await world.untilPhase("Asleep");
});
