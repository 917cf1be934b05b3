import { describe, expect, it } from "vitest";
import { DAY, HOUR, MINUTE, SECOND } from "../../shared/api/time.ts";
import { claimSchema } from "../../shared/claim/schema.ts";
import { cpu } from "../../shared/demand/cpu/index.ts";
import { learnLevels } from "../../shared/demand/cpu/resting.ts";
import { compute, giveTaskRole } from "../../sim/hidden-work.ts";
import { claim, spoke, TestWorld } from "../support/world.ts";

const [EU, US] = ["eu-west-1", "us-east-1"];
const SOON = { sleep: { after: "3m" } };

function start(options = {}, spec = {}) {
  const world = new TestWorld();
  const [web] = world.enrol(claim({ ...SOON, ...spec }), { capacity: "fargate", ...options });
  return { world, web };
}

const status = async (world) => (await world.state()).why;
const roleReads = (world) => world.calls.filter(({ operation }) => operation === "ListRolePolicies").length;
const receiving = (Resource) => [{ Effect: "Allow", Action: "sqs:ReceiveMessage", Resource }];

describe("a queue that no claim lists", () => {
  it.each(["role", "stepScaling", "targetTracking"])("is found by %s, and wakes the service", async (queueShownBy) => {
    const { world, web } = start({ queue: "jobs", queueShownBy });
    await world.untilPhase("Asleep");
    web.queue.send();
    expect(await world.until(() => web.service.desiredCount > 0)).toBeLessThan(30 * SECOND);
  });

  it("keeps the service awake if only a wildcard shows it, until the claim lists queues", async () => {
    const { world } = start({ queueShownBy: "wildcard" });
    await world.runFor(50 * MINUTE);
    expect(await status(world)).toEqual({
      reason: "HiddenWork",
      message: expect.stringContaining("Its task role apps-web may read from SQS queues (*)."),
    });
    expect(roleReads(world)).toBe(1);
    world.apply(claim({ ...SOON, queues: [] }));
    await world.untilPhase("Asleep");
  });

  it("keeps it awake if ebb cannot find it", async () => {
    const { world, web } = start();
    giveTaskRole(web, receiving(web.region.place.arn("sqs", "private")));
    await world.runFor(10 * MINUTE);
    expect(await status(world)).toEqual({ reason: "HiddenWork", message: expect.stringContaining("queue private") });
  });

  it("is noticed before the sleep if the role gains it with no deployment", async () => {
    const { world, web } = start({ queue: "jobs", queueShownBy: "role" });
    await world.runFor(2 * MINUTE);
    const mail = web.region.workQueue("mail");
    mail.send();
    giveTaskRole(web, receiving([web.queue.arn, mail.arn]));
    await world.runFor(15 * MINUTE);
    expect([web.service.counted.stops, (await status(world)).reason]).toEqual([0, "QueueInUse"]);
  });
});

describe("a task role that cannot be read", () => {
  const failIam = (world, name) => world.fail(({ api }) => api === "iam", name);

  it("is not taken to allow nothing", async () => {
    const { world } = start({ queue: "jobs", queueShownBy: "role" });
    failIam(world, "AccessDenied");
    await world.runFor(10 * MINUTE);
    expect(await status(world)).toEqual({
      reason: "HiddenWork",
      message: expect.stringContaining("could not be read"),
    });
  });

  it("stops a sleep while IAM is down, but neither ends one nor delays a wake", async () => {
    const { world, web } = start({ queue: "jobs", queueShownBy: "role" });
    await world.runFor(2 * MINUTE);
    const heal = failIam(world);
    await world.runFor(15 * MINUTE);
    expect(web.service.counted.stops).toBe(0);
    heal();
    await world.untilPhase("Asleep");
    failIam(world);
    world.apply(claim({ sleep: { after: "4m" } }));
    await world.runFor(5 * MINUTE);
    expect(await world.phase()).toBe("Asleep");
    web.queue.send();
    expect(await world.until(() => web.service.desiredCount > 0)).toBeLessThan(30 * SECOND);
  });
});

describe("CPU", () => {
  const cpuReads = (world) =>
    world.calls.filter(({ input }) => input.MetricDataQueries?.[0].MetricStat.Metric.MetricName === "CPUUtilization");

  it.each([
    [2, 2],
    [30, 4],
  ])("resting at %d lets the service sleep, after %d reads", async (restingCpu, reads) => {
    const { world } = start({ restingCpu }, { sleep: { after: "6m" } });
    expect(await world.untilPhase("Draining")).toBeLessThan(12 * MINUTE);
    expect(cpuReads(world)).toHaveLength(reads);
  });

  it("keeps it awake through a job beside a monitor, and for sleep.after more", async () => {
    const probes = [{ path: "/", requestsPerMinute: 1 }];
    const { world, web } = start({ restingCpu: 30 }, { probes, sleep: { after: "10m" } });
    world.traffic(web, 1);
    await world.runFor(8 * MINUTE);
    compute(web, HOUR, 65);
    await world.runFor(HOUR + 9 * MINUTE);
    expect(await status(world)).toEqual({ reason: "CpuInUse", message: expect.stringMatching(/65%.*about 30%/) });
    expect(cpuReads(world).length).toBeLessThan(20);
    expect(await world.untilPhase("Draining")).toBeLessThan(10 * MINUTE);
  });

  it("keeps awake a service that has only ever computed", async () => {
    const { world, web } = start();
    compute(web, HOUR);
    await world.runFor(30 * MINUTE);
    expect((await status(world)).reason).toBe("CpuInUse");
  });

  it("does not put a job down to a burst of requests that came with it", async () => {
    const { world, web } = start({ restingCpu: 30 }, { sleep: { after: "1m" } });
    const flow = world.traffic(web, 2);
    await world.runFor(10 * MINUTE);
    compute(web, 20 * MINUTE);
    flow.perMinute = 60;
    await world.runFor(8 * MINUTE);
    flow.perMinute = 0;
    await world.runFor(10 * MINUTE);
    expect(world.transitions()).toEqual([]);
  });

  it("sees a job that has just begun, though its last two minutes are incomplete", () => {
    const recent = { start: 0, stepMs: MINUTE, cpu: [30, 30, 90, 90, 45, 45, 0], requestsPerMinute: [] };
    const history = { start: -DAY, stepMs: 5 * MINUTE, cpu: Array(288).fill(30), requestsPerMinute: [] };
    const service = { seen: { cpu: { ok: true, value: { recent, history } } } };
    const { spec } = claimSchema.parse(claim({ sleep: { after: "1m" } }));
    expect(cpu.evaluate(service, { claim: { spec }, now: 6.5 * MINUTE }).reason).toBe("CpuInUse");
  });

  it("keeps it awake through a job that began with its tasks", async () => {
    const { world, web } = start({ restingCpu: 30 }, { sleep: { after: "1m" } });
    await world.untilPhase("Asleep");
    await world.request(web);
    compute(web, 20 * MINUTE);
    await world.runFor(19 * MINUTE);
    expect(web.service.counted.stops).toBe(1);
  });

  it("does not count the spike of a start once it is over", async () => {
    const { world, web } = start({ restingCpu: 5 }, { sleep: { after: "10m" } });
    await world.untilPhase("Asleep");
    await world.request(web);
    compute(web, 7 * MINUTE);
    expect(await world.untilPhase("Diverting")).toBeLessThan(14 * MINUTE);
  });

  it("does not count what traffic that may spill costs", async () => {
    const world = new TestWorld();
    const spokes = [spoke(EU, { spillTo: [US] }), spoke(US)];
    const spilling = claim({ spokes, spill: { belowRequestsPerMinute: 100 }, sleep: { after: "10m" } });
    const [eu] = world.provide(spilling, () => ({ capacity: "fargate", tracksCpu: true, requestsPerTask: 60 }));
    await world.runFor(20 * MINUTE);
    world.traffic(eu, 72);
    await world.runFor(15 * MINUTE);
    world.apply(spilling);
    await world.untilPhase("Draining", EU, undefined, 25 * MINUTE);
    expect(world.audit.map(({ reason }) => reason)).not.toContain("CpuInUse");
    expect(cpuReads(world).at(-1).input.MetricDataQueries).toHaveLength(2);
  });

  it.each([
    [
      "its lowest, however seldom it rests",
      4,
      [
        [4, HOUR],
        [80, 2 * DAY],
      ],
    ],
    [
      "not one step in which it stopped",
      30,
      [
        [30, DAY],
        [1, 5 * MINUTE],
        [0, 5 * DAY],
        [30, HOUR],
      ],
    ],
    ["a high one, once that has lasted a day", 85, [[85, DAY]]],
    [
      "a new one, after three days",
      40,
      [
        [4, DAY],
        [40, 3 * DAY],
      ],
    ],
  ])("rests at %s", (_, resting, spells) => {
    const stepMs = 5 * MINUTE;
    const cpu = spells.flatMap(([percent, ms]) => new Array(ms / stepMs).fill(percent));
    expect(learnLevels({ start: 0, stepMs, cpu, requestsPerMinute: [] }, 2).resting).toBe(resting);
  });
});
