import { describe, expect, it } from "vitest";
import { DAY, HOUR, isoTime, MINUTE, SECOND } from "../../shared/api/time.ts";
import { recordKeys } from "../../shared/store/store.ts";
import { noRequests, sendRequests } from "../../sim/client.ts";
import { claim, START, spoke, TestWorld } from "../support/world.ts";

const [EU, US] = ["eu-west-1", "us-east-1"];
const adaptive = (spec = {}) => claim({ sleep: { policy: "Adaptive" }, ...spec });
const hourly = (minute) => Number(minute % 60 === 20);

/** Traffic by the minute, which CloudWatch records for `beforeMs` until the claim is applied. */
async function start(perMinute, { applied = adaptive(), beforeMs = 14 * HOUR, capacity = "fargate" } = {}) {
  const world = new TestWorld();
  const [workload] = world.provide(applied, () => ({ capacity }));
  const flow = { perMinute, counts: noRequests() };
  world.cloud.clock.every(MINUTE, SECOND, () => {
    const count = flow.perMinute(Math.floor((world.now - START) / MINUTE));
    if (count > 0) sendRequests(workload, count, flow.counts);
  });
  world.controlPlane.sweeping = false;
  await world.runFor(beforeMs);
  world.controlPlane.sweeping = true;
  world.apply(applied);
  return { world, workload, flow };
}

const sleeps = (world) => world.transitions().filter((entry) => entry.to === "Diverting");
const reads = (world) => world.calls.filter((call) => call.operation === "GetMetricData");

describe("the Adaptive policy in the handlers", () => {
  it.each(["fargate", "ec2"])("learns a timer from CloudWatch, and on %s is serving each time", async (capacity) => {
    const { world, workload, flow } = await start(hourly, { capacity });
    const hoursBefore = workload.region.compute.hours();
    await world.runFor(4 * HOUR);

    expect(world.wakeReasons()).toEqual(["Expected", "Expected", "Expected", "Expected"]);
    expect(flow.counts).toMatchObject({ total: 18, refused: 0, lost: 0 });
    expect(flow.counts.held).toBe(0);
    expect((workload.region.compute.hours() - hoursBefore) / (2 * 4)).toBeLessThan(0.4);
    // One of them is for the connections to close, and two are of CPU.
    expect(reads(world).length).toBeLessThanOrEqual(6 * sleeps(world).length);
  });

  it("explains a sleep and a wake, with the figures behind them", async () => {
    const { world } = await start(hourly);
    await world.runFor(HOUR);
    expect(sleeps(world)[1]).toMatchObject({
      reason: "Unlikely",
      message: expect.stringMatching(/^No request in \dm, and by 14h\d+m of history .* It will wake at 15:1\d UTC/),
      evidence: { coldStartCostMinutes: 45, wakeAt: expect.stringContaining("T15:1") },
    });
    expect(world.transitions().find((entry) => entry.to === "Waking")).toMatchObject({
      message: expect.stringMatching(
        /^Demand is expected around 14:20 UTC, because it (has been coming every 1h|came)/,
      ),
      evidence: { expectedAt: isoTime(START + 14 * HOUR + 20 * MINUTE) },
    });
  });

  it("wakes further ahead where a wake has proved slow", async () => {
    const { world, flow } = await start(hourly);
    world.cloud.assumptions.taskStartOnFargateMs = [5 * MINUTE, 5 * MINUTE];
    await world.runFor(HOUR);
    const { direct } = flow.counts;
    await world.runFor(2 * HOUR);
    expect(world.transitions().findLast((entry) => entry.to === "Waking").evidence.wakeMinutes).toBe(6);
    expect(flow.counts.direct).toBe(direct + 2);
  });

  it("with no history, sleeps no sooner than sleep.after, and wakes on demand", async () => {
    const applied = adaptive({ sleep: { policy: "Adaptive", after: "2h", coldStartCost: "1m" } });
    const { world, workload } = await start(() => 0, { applied, beforeMs: 0 });
    await world.runFor(2 * HOUR);
    expect(sleeps(world)).toEqual([]);
    await world.untilPhase("Asleep");
    await world.request(workload);
    expect(world.wakeReasons()).toEqual(["Demand"]);
  });

  it("never sleeps a busy service, and reads its metrics twice an hour", async () => {
    const { world } = await start(() => 5);
    await world.runFor(6 * HOUR);
    expect(world.transitions()).toEqual([]);
    expect(reads(world).length).toBeLessThanOrEqual(13);
  });

  it("does not sleep while the history cannot be read", async () => {
    const { world } = await start(hourly);
    const heal = world.fail((call) => call.operation === "GetMetricData");
    await world.runFor(HOUR);
    expect(await world.state()).toMatchObject({ cycle: { phase: "Awake" }, why: { reason: "EvidenceMissing" } });
    heal();
    await world.untilPhase("Asleep");
  });

  it.each([
    ["is no JSON", () => "{"],
    ["is of a later version", (text) => text.replace('"version":1', '"version":2')],
    ["has a damaged history", (text) => text.replace('"demand":"', '"demand":"AAAAAB')],
  ])("starts again from CloudWatch when its state %s", async (_, damage) => {
    const { world } = await start(hourly);
    await world.runFor(HOUR);
    const { lease, record } = await world.store.acquire(recordKeys.claim("shop/web"), "test", world.now, MINUTE);
    const spokes = record.spokes.map((state) => ({ ...state, policyState: damage(state.policyState) }));
    await world.store.release(lease, world.now, { ...record, spokes });
    await world.runFor(3 * HOUR);
    expect(world.wakeReasons().slice(-2)).toEqual(["Expected", "Expected"]);
  });

  it("takes over a sleep that began under Fixed, and forgets all when Fixed returns", async () => {
    const { world } = await start(hourly, { applied: claim() });
    await world.runFor(50 * MINUTE);
    expect(await world.phase()).toBe("Asleep");
    world.apply(adaptive());
    await world.runFor(40 * MINUTE);
    expect(world.wakeReasons().at(-1)).toBe("Expected");
    world.apply(claim());
    await world.runFor(MINUTE);
    expect((await world.state()).policyState).toBeUndefined();
  });

  it("learns the timer behind a monitor's requests", async () => {
    const applied = adaptive({ probes: [{ path: "/", requestsPerMinute: 1 }] });
    const { world } = await start((minute) => 1 + 5 * hourly(minute), { applied });
    await world.runFor(3 * HOUR);
    expect(world.wakeReasons()).toEqual(["Expected", "Expected", "Expected"]);
  });

  it("only says what it would do in Observe mode", async () => {
    const { world } = await start(hourly, { applied: adaptive({ mode: "Observe" }) });
    await world.runFor(2 * HOUR);
    const cycle = ["WouldWake Expected", "WouldSleep Unlikely"];
    const told = world.audit.filter(({ event }) => event.startsWith("Would"));
    expect(told.map(({ event, reason }) => `${event} ${reason}`)).toEqual([cycle[1], ...cycle, ...cycle]);
    expect(new Set(world.writes().map((call) => call.operation))).toEqual(new Set(["PutMetricAlarm"]));
  });

  it("keeps the warm floor", async () => {
    const { world } = await start(hourly, { applied: adaptive({ minWarmSpokes: 1 }) });
    await world.runFor(2 * HOUR);
    expect(await world.state()).toMatchObject({ why: { reason: "WarmFloor" } });
    expect(world.transitions()).toEqual([]);
  });

  it("has a spoke that spills up before its morning", async () => {
    const applied = adaptive({
      spokes: [spoke(EU, { spillTo: [US] }), spoke(US)],
      spill: { belowRequestsPerMinute: 20 },
    });
    const mornings = [480, 470, 495, 475];
    const perMinute = (minute) =>
      minute % 1440 >= mornings[Math.floor(minute / 1440)] && minute % 1440 < 1080 ? 200 : 3;
    const { world, flow } = await start(perMinute, { applied, beforeMs: 3 * DAY });
    await world.runFor(5 * HOUR);
    expect(await world.phase()).toBe("Asleep");
    await world.runFor(175 * MINUTE);
    const { spilled } = flow.counts;
    await world.runFor(HOUR);
    expect(world.wakeReasons()).toEqual(["Expected"]);
    expect(spilled).toBeGreaterThan(1000);
    expect(flow.counts).toMatchObject({ spilled, held: 0, refused: 0, lost: 0 });
  });
});
