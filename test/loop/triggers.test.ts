import { describe, expect, it } from "vitest";
import { DAY, HOUR, MINUTE, SECOND } from "../../shared/api/time.ts";
import { claim, TestWorld } from "../support/world.ts";

const fromWaker = (event) => event.source === "ebb.waker";
const noHold = () => claim({ wake: { hold: "0s" }, sleep: { after: "30m" } });

/** Otherwise the waker would wake the service itself, before any metric shows the request. */
function withoutSelfWake(world) {
  world.fail(({ caller, operation }) => caller === "waker" && operation === "DescribeServices");
}

/** It takes one sweep to start the waker. */
async function withoutSweep() {
  const world = new TestWorld();
  const [web] = world.enrol(noHold());
  await world.runFor(MINUTE);
  world.controlPlane.sweeping = false;
  withoutSelfWake(world);
  return { world, web };
}

describe("alarms alone", () => {
  it("start a sleep and a wake, day after day, with the sweep off and the waker's event lost", async () => {
    const { world, web } = await withoutSweep();
    web.region.defaultBus.loses = fromWaker;
    for (let day = 0; day < 3; day++) {
      const flow = world.traffic(web, 12);
      await world.runFor(2 * HOUR);
      flow.perMinute = 0;
      await world.untilPhase("Asleep");
      await world.runFor(DAY);
      expect((await world.request(web)).status).toBe(503);
      await world.untilPhase("Awake", undefined, undefined, 8 * MINUTE);
    }
    const wakes = world.transitions().filter(({ to }) => to === "Waking");
    expect(wakes.map(({ trigger }) => trigger)).toEqual(Array(3).fill("demand alarm in eu-west-1"));
    expect(world.controlPlane.sweep.invocations).toBe(1);
  });

  it("are what does it: with the idle alarm's event lost too, nothing sleeps", async () => {
    const { world, web } = await withoutSweep();
    web.region.defaultBus.loses = (event) => event.source === "aws.cloudwatch";
    const flow = world.traffic(web, 12);
    await world.runFor(2 * HOUR);
    flow.perMinute = 0;
    await world.runFor(3 * HOUR);
    expect(world.transitions()).toEqual([]);
  });

  it("still wake when the demand alarm never leaves ALARM, and it causes no false wake", async () => {
    const { world, web } = await withoutSweep();
    web.region.defaultBus.loses = fromWaker;
    await world.runFor(5 * MINUTE);
    [...web.region.alarms.all.values()].find(({ name }) => name.endsWith("/demand")).evaluate = () => "ALARM";
    await world.untilPhase("Asleep");
    await world.runFor(HOUR);
    expect(await world.phase()).toBe("Asleep");
    await world.request(web);
    expect(await world.untilPhase("Waking")).toBeLessThan(4 * MINUTE);
  });
});

describe("the sweep alone", () => {
  it.each([
    ["events", false],
    ["events and timers", true],
  ])("sleeps, prunes and wakes with all %s lost", async (_, timersToo) => {
    const world = new TestWorld();
    const [web] = world.enrol(noHold());
    web.region.defaultBus.loses = () => true;
    withoutSelfWake(world);
    world.cloud.intercept((call, proceed) =>
      timersToo && call.caller === "reconcile" && call.api === "sqs" ? { Failed: [] } : proceed(),
    );
    await world.untilPhase("Asleep");
    await world.until(() => web.region.compute.units === 0, 4 * MINUTE);
    await world.request(web);
    await world.untilPhase("Awake", undefined, undefined, 12 * MINUTE);
    expect(world.transitions().find(({ to }) => to === "Waking")).toMatchObject({ reason: "Demand", trigger: "sweep" });
    await world.runFor(2 * MINUTE);
    expect(web.provider.group.minSize).toBe(0);
  });
});

describe("the queue", () => {
  const envelope = (fields) =>
    JSON.stringify({
      version: "0",
      id: "1",
      account: "200000000000",
      region: "eu-west-1",
      time: "2026-01-05T00:00:00Z",
      resources: [],
      ...fields,
    });
  const claimEvent = (detail, fields) =>
    envelope({
      source: "ebb.hub",
      "detail-type": "CapacityClaim Changed",
      account: "100000000000",
      region: "us-east-1",
      detail,
      ...fields,
    });

  it.each([
    ["text that is not JSON", "{oops", "not JSON"],
    ["JSON that is no event", "null", "EventBridge event"],
    [
      "an unknown type of event",
      envelope({ source: "aws.s3", "detail-type": "Object Created", detail: {} }),
      "handles no",
    ],
    [
      "an alarm without a state",
      envelope({
        source: "aws.cloudwatch",
        "detail-type": "CloudWatch Alarm State Change",
        detail: { alarmName: "a" },
      }),
      "state",
    ],
    [
      "an event from no spoke",
      envelope({ source: "ebb.waker", "detail-type": "Demand Reported", account: "999999999999", detail: {} }),
      "999999999999",
    ],
    ["an invalid claim", claimEvent({ claim: { ...claim(), spec: { spokes: [] } } }), "claim.spec.spokes"],
    ["a claim from a spoke", claimEvent({ claim: claim() }, { account: "200000000000" }), "not the hub"],
  ])("sends %s to the dead-letter queue at once, and handles the rest of the batch", async (_, body, cause) => {
    const world = new TestWorld();
    world.provide(claim());
    const { queue, deadLetters, reconcile } = world.controlPlane;
    queue.send(body);
    queue.send(claimEvent({ claim: claim({ mode: "Observe" }) }));
    await world.runFor(60);
    expect(reconcile.invocations).toBe(1);
    expect(await world.phase()).toBe("Awake");
    expect(deadLetters.visible).toMatchObject([{ body, attributes: { cause: expect.stringContaining(cause) } }]);
  });

  it("returns only the messages whose pass failed, and handles them on a later delivery", async () => {
    const world = new TestWorld();
    const acquire = world.store.acquire.bind(world.store);
    let broken = true;
    world.store.acquire = (key, ...rest) =>
      broken && key.endsWith("/bad") ? Promise.reject(new Error("Throttled.")) : acquire(key, ...rest);
    const Records = ["good", "bad"].map((name) => ({
      messageId: name,
      body: claimEvent({ claim: claim({ mode: "Observe" }, { name }) }),
    }));
    expect(await world.controlPlane.reconcile.invoke({ Records })).toEqual({
      batchItemFailures: [{ itemIdentifier: "bad" }],
    });

    world.controlPlane.queue.send(Records[1].body);
    await world.runFor(3 * MINUTE);
    broken = false;
    await world.runFor(2 * MINUTE);
    expect(await world.record("shop/bad")).toBeDefined();
    expect(world.controlPlane.deadLetters.visible).toEqual([]);
  });

  it("ignores a day-old demand report and an old alarm", async () => {
    const world = new TestWorld();
    const [web] = world.enrol();
    await world.runFor(DAY);
    const at = new Date(world.now - DAY).toISOString();
    const alarmName = [...web.region.alarms.all.keys()].find((name) => name.endsWith("/demand"));
    world.controlPlane.queue.send(
      envelope({
        source: "ebb.waker",
        "detail-type": "Demand Reported",
        detail: { claim: "shop/web", cluster: "apps", service: "web", cause: "Request", at },
      }),
    );
    world.controlPlane.queue.send(
      envelope({
        source: "aws.cloudwatch",
        "detail-type": "CloudWatch Alarm State Change",
        detail: { alarmName, state: { value: "ALARM", timestamp: "2026-01-05T00:00:00.000+0000" } },
      }),
    );
    await world.runFor(5 * MINUTE);
    expect(await world.phase()).toBe("Asleep");
    expect(world.controlPlane.deadLetters.visible).toEqual([]);
  });

  it("keeps the newest version of a claim, whatever the order of its events", async () => {
    const world = new TestWorld();
    world.provide(claim());
    const version = (uid, day, generation, mode) =>
      claim({ mode }, { uid, generation, creationTimestamp: `2026-01-0${day}T00:00:00Z` });
    const after = async (...event) => {
      world.controlPlane.announce(...event);
      await world.runFor(5 * SECOND);
      const record = await world.record("shop/web");
      return record.deleted ? "deleted" : record.claim.spec.mode;
    };
    expect(await after(version("a", 1, 2, "Paused"))).toBe("Paused");
    expect(await after(version("a", 1, 1, "Enforce"))).toBe("Paused");
    expect(await after(version("a", 1, 2, "Paused"), true)).toBe("deleted");
    expect(await after(version("a", 1, 3, "Enforce"))).toBe("deleted");
    expect(await after(version("b", 2, 1, "Observe"))).toBe("Observe");
    expect(await after(version("a", 1, 2, "Paused"), true)).toBe("Observe");
  });

  it("keeps one reminder in the queue however many events come", async () => {
    const world = new TestWorld();
    const [web] = world.enrol();
    await world.untilPhase("Asleep");
    web.provider.group.outOfCapacity = true;
    world.traffic(web, 60);
    await world.runFor(2 * MINUTE);
    const from = world.now;
    await world.runFor(5 * MINUTE);
    const reminders = world.calls.filter(
      ({ at, input }) => at > from && /"type":"claim".*"timer"/.test(input.Entries?.[0].MessageBody),
    );
    expect(reminders.length).toBeLessThanOrEqual((5 * MINUTE) / (5 * SECOND) + 1);
  });
});
