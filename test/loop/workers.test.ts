import { describe, expect, it } from "vitest";
import { HOUR, MINUTE, SECOND } from "../../shared/api/time.ts";
import { claim, spoke, TestWorld } from "../support/world.ts";

const WORKER = { capacity: "fargate", loadBalancer: "none" };

function withWorker(options = {}, spec = {}) {
  const world = new TestWorld();
  const [worker] = world.enrol(claim({ queues: [{ name: "jobs" }], ...spec }), { ...WORKER, ...options });
  return { world, worker, queue: worker.queue };
}

const reason = async (world) => (await world.state()).why.reason;

describe("a queue worker", () => {
  it("stays awake for messages that it finishes too fast for any poll to see, and for a delayed one", async () => {
    const { world, worker, queue } = withWorker({ jobTime: "1s" });
    for (let sent = 0; sent < 6; sent++) {
      queue.send();
      await world.runFor(8 * MINUTE);
    }
    queue.send(15 * MINUTE);
    await world.runFor(16 * MINUTE);
    expect([worker.service.counted.stops, queue.jobs.done, await reason(world)]).toEqual([0, 7, "QueueInUse"]);
    await world.untilPhase("Asleep");
  });

  it("wakes within 30 seconds at any point of the sweep's minute, starts no waker, and never receives a message", async () => {
    const { world, worker, queue } = withWorker({}, { sleep: { after: "1m" } });
    for (const second of [0, 11, 26, 41, 56]) {
      await world.untilPhase("Asleep");
      await world.runFor(11 * MINUTE - (world.now % MINUTE) + second * SECOND);
      queue.send();
      expect(await world.until(() => worker.service.desiredCount > 0)).toBeLessThan(20 * SECOND);
    }
    const calls = new Set(world.calls.filter(({ api }) => api === "sqs").map(({ operation }) => operation));
    expect(calls).toEqual(new Set(["GetQueueUrl", "GetQueueAttributes", "SendMessageBatch"]));
    expect(world.waker().running).toEqual([]);
  });

  it("has an alarm that fires while it sleeps", async () => {
    const { world, worker } = withWorker({}, { asleepAlarm: true });
    const state = () => [...worker.region.alarms.all.values()].find(({ name }) => name.endsWith("/asleep")).state;
    await world.runFor(5 * MINUTE);
    expect(state()).toBe("OK");
    await world.untilPhase("Asleep");
    expect(state()).toBe("ALARM");
  });

  it("waits for a protected task", async () => {
    const { world, worker } = withWorker();
    const [task] = worker.service.tasks;
    task.protectedUntil = world.now + 40 * MINUTE;
    await world.runFor(39 * MINUTE);
    expect([await world.phase(), task.lastStatus]).toEqual(["Draining", "RUNNING"]);
    await world.untilPhase("Asleep");
  });

  it("reports a message that fails for ever, and no long job", async () => {
    const failing = withWorker();
    const slow = withWorker({ jobTime: "2h" });
    failing.queue.send(0, true);
    slow.queue.send();
    for (const { world } of [failing, slow]) await world.runFor(30 * MINUTE);
    expect([await reason(failing.world), await reason(slow.world)]).toEqual(["MessageStuck", "QueueInUse"]);
  });

  it("wakes when its queue can no longer be read, and stays awake while it is missing", async () => {
    const { world, worker } = withWorker();
    await world.untilPhase("Asleep");
    worker.region.workQueues.clear();
    await world.untilPhase("Waking", undefined, undefined, 2 * MINUTE);
    await world.runFor(HOUR);
    expect([worker.service.counted.stops, (await world.state()).why.message]).toEqual([
      1,
      expect.stringContaining("QueueDoesNotExist"),
    ]);
    world.apply(claim({ queues: [{ name: "jobs" }] }));
    await world.runFor(MINUTE);
    expect(await reason(world)).toBe("QueueNotFound");
  });

  it("is woken by its own spoke while the hub is gone", async () => {
    const { world, worker, queue } = withWorker();
    await world.untilPhase("Asleep");
    world.controlPlane.sweeping = false;
    world.controlPlane.bus.loses = () => true;
    await world.runFor(7 * HOUR);
    queue.send();
    await world.until(() => queue.jobs.done === 1, 25 * MINUTE);
    expect(worker.scaling.settings.min).toBe(2);
  });

  it("is restored although it has lost its opt-in tag", async () => {
    const { world, worker, queue } = withWorker();
    await world.untilPhase("Asleep");
    worker.service.settings.tags = {};
    world.fail(
      ({ caller, operation }) => caller === "reconcile" && operation === "UpdateService",
      "AccessDeniedException",
    );
    queue.send();
    await world.until(() => queue.jobs.done === 1, 2 * MINUTE);
  });

  it("ends a dry run for a message that its running tasks finish at once", async () => {
    const { world, queue } = withWorker({ jobTime: "1s" }, { mode: "Observe" });
    const count = (wanted) => world.audit.filter(({ event }) => event === wanted).length;
    await world.until(() => count("WouldSleep") === 1);
    await world.runFor(10 * MINUTE + 2 * SECOND);
    queue.send();
    await world.until(() => count("WouldWake") === 1, 12 * MINUTE);
  });
});

it("a web service that also works on a queue stays awake for either, and wakes for either", async () => {
  const { world, worker: web, queue } = withWorker({ loadBalancer: "alb", jobTime: "30m" });
  queue.send();
  await world.runFor(29 * MINUTE);
  expect(await reason(world)).toBe("QueueInUse");
  await world.untilPhase("Asleep");
  expect((await world.request(web)).status).toBe(200);
  await world.untilPhase("Asleep");
  queue.send();
  await world.untilPhase("Awake");
  expect([world.wakeReasons(), queue.jobs.killed]).toEqual([["Demand", "QueueInUse"], 0]);
});

it("a service that nothing would wake stays awake", async () => {
  const world = new TestWorld();
  world.enrol(claim({ spokes: [spoke("eu-west-1")] }), WORKER);
  await world.runFor(30 * MINUTE);
  expect([await world.phase(), await reason(world)]).toEqual(["Awake", "NoLoadBalancer"]);
});
