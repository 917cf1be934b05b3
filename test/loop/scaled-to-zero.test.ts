import { describe, expect, it } from "vitest";
import { HOUR, MINUTE } from "../../shared/api/time.ts";
import { Owner } from "../../sim/faults/owners.ts";
import { isDiverted, isWakerInFront } from "../../sim/safety/facts.ts";
import { claim, snapshot, TestWorld } from "../support/world.ts";

const NOTHING_SUSPENDED = { scaleIn: false, scaleOut: false, scheduled: false };
const PATIENT = { sleep: { after: "1h" } };

/** Target tracking takes a service with no requests to its minimum after a quarter of an hour. */
async function emptied(spec = {}, options = {}, logging = true) {
  const world = new TestWorld();
  const applied = claim({ ...PATIENT, ...spec });
  const [web] = world.provide(applied, () => ({ capacity: "fargate", minTasks: 0, tasks: 1, ...options }));
  const found = snapshot(web);
  web.region.trail.logging = logging;
  world.apply(applied);
  await world.until(() => web.service.desiredCount === 0);
  return { world, web, found, owner: new Owner(web, world.checker.history(web)) };
}

describe("a service that its own autoscaler takes to zero", () => {
  it.each([
    ["fargate", true, MINUTE / 3],
    ["ec2", false, 1.2 * MINUTE],
  ])("on %s (trail: %s) gets the waker, and wakes on a request", async (capacity, logging, withinMs) => {
    const { world, web } = await emptied({}, { capacity }, logging);
    await world.until(() => isDiverted(web), withinMs);
    await world.runFor(HOUR);
    expect([(await world.state()).why.reason, web.scaling.suspended]).toEqual(["ScaledToZero", NOTHING_SUSPENDED]);
    const { counts } = world.traffic(web, 12);
    await world.runFor(10 * MINUTE);
    expect([await world.phase(), counts.lost, web.service.desiredCount]).toEqual(["Awake", 0, 1]);
  });

  it("wakes itself with the hub gone", async () => {
    const { world, web } = await emptied();
    await world.untilPhase("Asleep");
    world.fail((call) => call.caller !== "waker" && call.api !== "sqs");
    await world.request(web);
    expect(web.service.desiredCount).toBe(1);
  });

  it("from then on keeps a task until the waker is in front, and is left as it was found", async () => {
    const { world, web, found } = await emptied();
    await world.untilPhase("Asleep");
    for (let round = 0; round < 2; round++) {
      await world.request(web);
      const wokeAt = world.now;
      await world.until(() => web.service.desiredCount === 0, 2 * HOUR);
      expect([world.now - wokeAt > HOUR, isWakerInFront(web)]).toEqual([true, true]);
      await world.untilPhase("Asleep");
    }
    await world.request(web);
    await world.runFor(5 * MINUTE);
    world.remove("shop/web");
    await world.runFor(8 * MINUTE);
    expect(snapshot(web)).toEqual(found);
  });

  it("is started again in a keepAwake window, and stays up", async () => {
    const { world, web } = await emptied({ keepAwake: [{ from: "00:00", to: "12:00", timeZone: "UTC" }] });
    await world.runFor(3 * HOUR);
    expect([web.service.desiredCount, web.service.counted]).toEqual([1, { stops: 1, starts: 1 }]);
  });

  it("may be started by a policy of its own", async () => {
    const { world, web, owner } = await emptied();
    await world.untilPhase("Asleep");
    owner.autoscale(3);
    await world.untilPhase("Awake", undefined, undefined, 3 * MINUTE);
    expect([web.service.desiredCount, isDiverted(web)]).toEqual([3, false]);
  });

  it.each([false, true])("may be stopped by hand later, with no trail (table lost: %s)", async (lost) => {
    const { world, web, owner } = await emptied({}, {}, false);
    await world.untilPhase("Asleep");
    await world.request(web);
    await world.runFor(10 * MINUTE);
    owner.setCount(0);
    if (lost) world.store.empty();
    world.apply(claim(PATIENT));
    await world.runFor(HOUR);
    expect([(await world.state()).why.reason, isDiverted(web), web.scaling.settings.min]).toEqual([
      "StoppedByOthers",
      false,
      0,
    ]);
  });

  it("is left alone in Observe mode", async () => {
    const { world, web } = await emptied({ mode: "Observe" });
    await world.runFor(HOUR);
    expect([world.transitions(), isDiverted(web)]).toEqual([[], false]);
  });
});

it("a service that a schedule switches off, by a maximum of 0, stays off", async () => {
  const world = new TestWorld();
  const [web] = world.enrol(claim(PATIENT), { capacity: "fargate" });
  await world.runFor(5 * MINUTE);
  web.scaling.update(0, 0);
  await world.runFor(MINUTE);
  web.scaling.update(0, 4);
  await world.runFor(HOUR);
  expect([(await world.state()).why.reason, world.transitions()]).toEqual(["StoppedByOthers", []]);
});
