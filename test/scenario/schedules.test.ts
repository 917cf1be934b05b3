import { describe, expect, it } from "vitest";
import { runText } from "./support.ts";

function claim(spec = {}, name = "web") {
  const spokes = [{ name: "eu-west-1", cluster: "apps", service: name }];
  const metadata = { name, namespace: "shop" };
  const common = { mode: "Enforce", spokes, sleep: { after: "5m" } };
  return { apiVersion: "ebb.dev/v1alpha1", kind: "CapacityClaim", metadata, spec: { ...common, ...spec } };
}

function text(steps, services = [], claims = [claim()]) {
  const cloud = { services: [{ capacity: "fargate", maxTasks: 6 }, ...services] };
  return JSON.stringify({ name: "A test", cloud, claims, steps });
}

async function passes(...scenario) {
  const run = await runText(text(...scenario));
  const found = run.steps.flatMap(({ step, time, found }) => found.map((each) => `${time} ${step}: ${each}`));
  expect([found, run.violations]).toEqual([[], []]);
}

const daily = (time, range) => {
  const [hour, minute] = time.split(":").map(Number);
  return { do: "scheduleScaling", schedule: `cron(${minute} ${hour} * * ? *)`, ...range };
};
const asleep = { expect: { phase: "Asleep" }, within: "25m" };
const request = { do: "sendRequests" };
const serving = (facts) => ({ expect: { healthyTargets: { atLeast: 1 }, suspended: [], ...facts }, within: "4m" });
const notCalledOwners = { expect: { audit: { reason: "ChangedByOthers", count: 0 } } };

describe("scheduled scaling", () => {
  it("finds the service serving when it raises the minimum, and all of sleep.after follows", () =>
    passes([
      daily("1:45", { minimum: 4, timeZone: "Europe/Paris" }),
      asleep,
      { at: "38m", expect: { phase: "Asleep" } },
      { at: "44m", expect: { reason: "ScheduledScaling", healthyTargets: 2, minTasks: 2, suspended: [] } },
      { at: "46m", expect: { phase: "Awake", desiredCount: 4, minTasks: 4 }, for: "3m" },
      asleep,
      { expect: { savedCount: 4, wakes: 1 } },
      notCalledOwners,
    ]));

  it("wakes nothing when it lowers the range, which the next wake leaves", () =>
    passes([
      { do: "scheduleScaling", schedule: "rate(10 minutes)", startsIn: "25m", minimum: 1, maximum: 1 },
      asleep,
      { at: "40m", expect: { phase: "Asleep", wakes: 0 } },
      request,
      serving({ desiredCount: 1, minTasks: 1, maxTasks: 1 }),
      notCalledOwners,
    ]));

  it("switches a sleeper off, and on again", () =>
    passes([
      daily("0:25", { minimum: 0, maximum: 0 }),
      daily("0:55", { minimum: 3, maximum: 5 }),
      asleep,
      { at: "25m", expect: { audit: { says: "A scheduled action sets" }, maxTasks: 0, suspended: [] }, within: "30s" },
      { at: "30m", expect: { reason: "StoppedByOthers", wakerInFront: false } },
      request,
      { at: "54m", expect: { wakes: 0 } },
      { at: "55m", ...serving({ desiredCount: 3, minTasks: 3, maxTasks: 5 }) },
    ]));

  it("is made up for by a spoke that wakes itself, even if the hub never heard of it", () =>
    passes([
      asleep,
      { do: "hubDown", for: "15m" },
      daily("0:22", { minimum: 3, maximum: 9 }),
      { at: "23m", ...request },
      serving({ desiredCount: 3, minTasks: 3, maxTasks: 9 }),
      { expect: { phase: "Awake", desiredCount: 3, minTasks: 3, maxTasks: 9 }, within: "20m" },
    ]));

  it("is not overruled by a spoke that has lost its hub", () =>
    passes([
      daily("0:22", { minimum: 0, maximum: 0 }),
      asleep,
      { do: "hubDown", for: "15m" },
      { at: "23m", ...request },
      { expect: { reason: "StoppedByOthers", maxTasks: 0, wakes: 0 }, within: "20m" },
    ]));

  it("is followed when it is added or edited during a sleep", () =>
    passes([
      asleep,
      daily("5:00", { name: "lower", minimum: 1 }),
      // Its new time has passed, so it has not run.
      { at: "30m", ...daily("0:22", { name: "lower", minimum: 1 }) },
      { do: "scheduleScaling", schedule: "at(2026-01-05T00:40:00)", minimum: 3 },
      { at: "39m", expect: { reason: "ScheduledScaling", healthyTargets: 2, minTasks: 2 } },
    ]));

  it("counts for nothing while its owner has suspended it", () =>
    passes(
      [
        daily("0:25", { minimum: 4, maximum: 9 }),
        asleep,
        { at: "30m", expect: { wakes: 0 } },
        request,
        serving({ minTasks: 2, maxTasks: 6, suspended: ["scheduled"] }),
      ],
      [{ suspended: ["scheduled"] }],
    ));
});

it("a sleeper that predictive scaling starts stays awake for the forecast, and the next is met awake", () =>
  passes([
    { do: "predictScaling", count: 2, for: "61m" },
    { at: "50m", expect: { phase: "Asleep" } },
    { at: "58m", expect: { reason: "PredictiveScaling", suspended: [] } },
    { at: "119m", expect: { phase: "Awake", sleeps: 1 } },
    { at: "121m", do: "predictScaling", count: 3, for: "1h" },
    asleep,
    { at: "174m", expect: { reason: "PredictiveScaling", desiredCount: 2 } },
    notCalledOwners,
  ]));

describe("the Schedule policy", () => {
  const sleep = { policy: "Schedule", after: "5m" };
  const keepAwake = [{ from: "00:40", to: "00:50", timeZone: "UTC" }];

  it("sleeps when its window closes, whatever has just come, and a request wakes it for a while", () =>
    passes(
      [
        asleep,
        { at: "40m", expect: { reason: "KeepAwake", healthyTargets: 2 } },
        { do: "setTraffic", requestsPerMinute: 4 },
        { at: "49m50s", do: "setTraffic", requestsPerMinute: 0 },
        { at: "51m", expect: { phase: "Diverting", reason: "OutsideSchedule" } },
        asleep,
        { at: "65m", expect: { wakes: 1 } },
        request,
        serving({}),
        { expect: { desiredCount: 2 }, for: "5m" },
        asleep,
        { expect: { lost: 0, sleeps: 3 } },
      ],
      [],
      [claim({ sleep: { ...sleep, after: "10m" }, keepAwake })],
    ));

  it("needs no load balancer, and ebb wake holds it for as long as was asked", () =>
    passes(
      [asleep, { do: "wake", for: "5m" }, serving({}), { expect: { desiredCount: 0 }, within: "8m" }],
      [{ loadBalancer: "none" }],
      [claim({ sleep: { ...sleep, after: "15m" } })],
    ));

  it("waits for a job, and for a caller only while that has a claim", () =>
    passes(
      [
        { do: "sendMessages", service: "api" },
        { service: "api", expect: { reason: "NeededByDependent" }, within: "10m" },
        { do: "deleteClaim", claim: "web" },
        { service: "api", expect: { phase: "Asleep", jobsDone: 1, jobsKilled: 0 }, within: "45m" },
      ],
      [
        { service: "web", calls: ["api"] },
        { service: "api", loadBalancer: "none", queue: "jobs", jobTime: "15m" },
      ],
      [claim({ mode: "Paused", dependsOn: ["api"] }), claim({ sleep, queues: [{ name: "jobs" }] }, "api")],
    ));

  it.each([
    [undefined, { sleeps: { atLeast: 1 }, connectionsCut: { atLeast: 1 } }],
    [false, { sleeps: 0, reason: "OpenConnections" }],
  ])("with cutConnections %s, an open connection gives %j", (cutConnections, facts) =>
    passes(
      [
        { do: "openConnection", for: "1h" },
        { at: "20m", expect: facts },
      ],
      [],
      [claim({ sleep: { ...sleep, cutConnections } })],
    ),
  );

  it("in a dry run, counts only the requests that its waker would have got", () =>
    passes(
      [
        { at: "4m", ...request },
        { at: "15m", expect: { reason: "OutsideSchedule", audit: { event: "WouldWake", count: 0 } } },
        request,
        { at: "20m", expect: { reason: "InUse", audit: { event: "WouldWake", count: 1 } } },
      ],
      [],
      [claim({ mode: "Observe", sleep })],
    ));
});

it("a scenario can fire an alarm and lose a host", () =>
  passes(
    [
      asleep,
      { do: "fireAlarm", alarm: "backlog", for: "20m" },
      { expect: { reason: "Busy", phase: "Awake", runningTasks: 2 }, within: "8m" },
      { do: "loseHost" },
      { expect: { runningTasks: 1 }, within: "5s" },
      { expect: { healthyTargets: 2 }, within: "10m" },
      asleep,
    ],
    [{ capacity: "ec2" }],
    [claim({ busyWhen: [{ alarm: "backlog" }] })],
  ));

it.each([
  [{ do: "scheduleScaling", schedule: "0 8 * * *", minimum: 1 }, "is not a schedule"],
  [daily("8:00", {}), "sets nothing"],
  [daily("8:00", { minimum: 2, maximum: 1 }), "is above the maximum"],
  [daily("8:00", { minimum: 2, timeZone: "Paris" }), "is not a time zone"],
  [{ do: "fireAlarm", alarm: "backlog", for: "1m" }, "no claim names the alarm"],
  [{ do: "loseHost" }, "needs hosts"],
])("the step %j is refused", (step, message) => expect(runText(text([step, asleep]))).rejects.toThrow(message));
