import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../../shared/api/time.ts";
import { deregisterTargets } from "../../shared/aws/target-groups.ts";
import { awsError } from "../../sim/cloud/api.ts";
import { isWakerInFront, joinedTargets } from "../../sim/safety/facts.ts";
import { isWrite } from "../../sim/safety/writes.ts";
import { EU, US } from "./scripted/script.ts";
import { simulation } from "./support.ts";

const { checkForDefects, comeToRest, fastClaim, fastWorld, Harness, mayStayAwake, runWhile } = simulation;
const SPILLING = { [EU]: [US], [US]: [] };

const FRONTS = [
  { front: "in the service's group", join: true },
  { front: "behind a copied rule", join: false },
];

function start({ layout = { [EU]: [] }, spec = {}, settings, join = true } = {}) {
  const { world, audit } = fastWorld(1, settings);
  const claim = fastClaim("web", layout, spec);
  const [web] = world.provide(claim, () => ({ capacity: "fargate", minTasks: 1, join }));
  const harness = new Harness(world, audit, 1);
  world.apply(claim);
  const broken = () => harness.checker.violations.map(({ rule, message }) => `${rule} ${message}`).join("\n");
  const until = async (holds) =>
    expect(await runWhile(harness, () => (holds() ? [] : [`${holds}`]), 20 * MINUTE, SECOND)).toEqual([]);
  return { world, harness, web, broken, until };
}

async function asleep(options) {
  const run = start(options);
  await run.until(() => run.web.service.tasks.size === 0);
  return run;
}

/** Stands for a defect in ebb: nothing that the harness injected. */
function sabotage(world, matches, answer) {
  world.cloud.intercept((call, proceed) => (matches(call) ? answer() : proceed()));
}

const thrown = (error) => () => {
  throw error;
};

describe("a lost request", () => {
  it.each([
    { do: "setCount", count: 1 },
    { do: "terraformApply" },
    { do: "setCount", count: 3 },
    { do: "changeRule" },
    { do: "deploy", broken: true },
    { do: "slowCalls", for: "1m" },
  ])("is not put down to %j, which did not cause it", async (injected) => {
    const { harness, web, broken } = start();
    harness.inject(injected);
    for (const task of web.service.tasks) task.kill();
    harness.inject({ do: "sendRequests" });
    expect(broken()).toMatch(/^2 .*lost a GET with a 503/);
  });

  it("is not put down to a lower count that left healthy tasks", async () => {
    const { world, harness, web, broken } = start();
    harness.inject({ do: "setCount", count: 3 });
    await world.runFor(MINUTE);
    harness.inject({ do: "setCount", count: 2 });
    for (const task of web.service.tasks) task.kill();
    harness.inject({ do: "sendRequests" });
    expect(broken()).toMatch(/^2 .*lost a GET with a 503/);
  });

  it.each([
    { do: "setCount", count: 0 },
    { do: "crashLoop", for: "1m" },
  ])("is put down to %j, which emptied the service", async (injected) => {
    const { world, harness, broken } = start();
    harness.inject(injected);
    await world.runFor(3 * SECOND);
    harness.inject({ do: "sendRequests" });
    expect([harness.losses.toFaults, broken()]).toEqual([1, ""]);
  });

  it("is not put down to a fault that the waker only has to get by with", async () => {
    const { world, harness, web, broken } = await asleep();
    harness.inject({ do: "throttling", spoke: EU, for: "1m", share: 0.5 });
    harness.inject({ do: "sendRequests" });
    const handle = web.region.alb.handle.bind(web.region.alb);
    web.region.alb.handle = async (...values) => ({ ...(await handle(...values)), status: 502, headers: {} });
    harness.inject({ do: "sendRequests" });
    await world.runFor(2 * MINUTE);
    expect(broken()).toMatch(/^2 .*lost a GET with a 502/);
  });
});

it("a request is not lost to the death of a waker that carried another", async () => {
  const { world, harness, web, broken } = await asleep();
  const handle = web.region.alb.handle.bind(web.region.alb);
  web.region.alb.handle = async (...values) => ({ ...(await handle(...values)), status: 502, headers: {} });
  // The load balancer gives one to each task.
  harness.inject({ do: "sendRequests", method: "PUT", count: 2 });
  await world.runFor(2 * SECOND);
  harness.inject({ do: "killWakerTask" });
  await world.runFor(2 * MINUTE);
  expect(harness.losses.toFaults).toBe(1);
  expect(broken()).toMatch(/^2 .*lost a PUT with a 502[^\n]*$/);
});

it("a cover's outage does not explain the loss of a request that could have been sent again", async () => {
  const { world, harness, web, broken } = await asleep({ layout: SPILLING });
  harness.inject({ do: "crashLoop", spoke: US, for: "1m" });
  web.region.alb.handle = () => ({ status: 503, headers: {}, body: Buffer.alloc(0) });
  for (const method of ["POST", "GET"]) harness.inject({ do: "sendRequests", spoke: EU, method });
  await world.runFor(SECOND);
  expect(broken()).toMatch(/^2 .*lost a GET with a 503[^\n]*$/);
});

describe("a repair that never comes", () => {
  async function stranded(fault, join = false) {
    const { world, harness, broken } = await asleep({ layout: SPILLING, join });
    sabotage(world, isWrite, thrown(awsError("ThrottlingException", "Rate exceeded")));
    harness.inject({ do: join ? "evictWaker" : "deleteWakerRule", spoke: EU });
    harness.inject({ ...fault, for: "10m" });
    await world.runFor(4 * MINUTE);
    return broken();
  }

  const NO_EXCUSES = [
    { do: "spokeCutOff", spoke: US },
    { do: "throttling", spoke: US },
    { do: "wakerTableDown", spoke: EU },
    { do: "failingMetrics", spoke: EU },
    { do: "lostEvents" },
    { do: "lostTimers" },
  ];
  const HUB_OUTAGES = [{ do: "spokeCutOff", spoke: EU }, { do: "tableDown" }, { do: "hubDown" }];

  it.each(NO_EXCUSES)("of a deleted rule is overdue in spite of %j", async (fault) => {
    expect(await stranded(fault)).toMatch(/^2 .*was at zero with no waker in front/m);
  });

  it.each(HUB_OUTAGES)("of a deleted rule may wait for the end of %j", async (fault) => {
    expect(await stranded(fault)).toBe("");
  });

  it.each([...NO_EXCUSES, ...HUB_OUTAGES])("of an eviction is overdue in spite of %j", async (fault) => {
    expect(await stranded(fault, true)).toMatch(/^2 .*stayed at zero with its waker evicted/m);
  });

  it("of an eviction may wait for as long as the waker's own calls fail", async () => {
    expect(await stranded({ do: "spokeDown", spoke: EU }, true)).toBe("");
  });
});

describe.each(FRONTS)("with the waker $front", ({ join }) => {
  /** The hub is told that every target is healthy. */
  function feignHealth(world) {
    world.cloud.intercept((call, proceed) => {
      const reply = proceed();
      if (call.operation !== "DescribeTargetHealth" || call.caller !== "reconcile") return reply;
      const healthy = (each) => ({ ...each, TargetHealth: { State: "healthy" } });
      return { TargetHealthDescriptions: reply.TargetHealthDescriptions.map(healthy) };
    });
  }

  it("the tasks must not stop while it is unhealthy", async () => {
    const { world, harness, web, broken, until } = start({ join });
    feignHealth(world);
    harness.inject({ do: "wakerBlocked", for: "1h" });
    await until(() => web.service.desiredCount === 0);
    expect(broken()).toMatch(/^2 .*stopped the tasks before the waker was in front and settled/m);
  });

  it("it must not leave before a task is healthy", async () => {
    const { world, harness, web, broken } = await asleep({ join });
    feignHealth(world);
    web.service.crashing = true;
    harness.inject({ do: "sendRequests" });
    await world.runFor(2 * MINUTE);
    expect(broken()).toMatch(/^2 .*the waker left with no target healthy/m);
  });

  it("it must not be deregistered while the service sleeps", async () => {
    const { world, web, broken } = await asleep({ join });
    const group = [...web.region.elb.groups.values()].find((each) => joinedTargets(each).length > 0);
    await deregisterTargets(world.cloud.client("waker", web.region, "elb"), group.arn, joinedTargets(group));
    expect(broken()).toMatch(/^2 .*the waker was deregistered while it was wanted/m);
  });

  it("a service must not stay at zero while it is unhealthy", async () => {
    const { world, harness, broken } = await asleep({ join });
    sabotage(world, isWrite, () => ({}));
    harness.inject({ do: "wakerBlocked", for: "1h" });
    await world.runFor(7 * MINUTE);
    expect(broken()).toMatch(/^2 .*stayed at zero with no healthy waker/m);
  });

  it("a sleep must not end a request that is under way", async () => {
    const { world, harness, web, broken, until } = start({ join });
    await until(() => isWakerInFront(web));
    harness.inject({ do: "sendRequests", takes: "2m" });
    await world.runFor(3 * MINUTE);
    expect(broken()).toMatch(/^11 .*ended a request that was under way/m);
  });
});

describe("a stop on metrics that hide the traffic", () => {
  const light = { layout: SPILLING, spec: { spill: { belowRequestsPerMinute: 3 } } };
  const monitored = { spec: { probes: [{ path: "/", requestsPerMinute: 2 }] } };
  it.each([
    ["above the spill threshold", light, 4, true],
    ["below the spill threshold", light, 2, false],
    ["beyond the monitors'", monitored, 4, true],
    ["that is only the monitors'", monitored, 2, false],
  ])("%s", async (_, options, requestsPerMinute, breaks) => {
    const { world, harness, web, broken, until } = start(options);
    world.cloud.intercept((call, proceed) => {
      const reply = proceed();
      if (call.operation !== "GetMetricData") return reply;
      return { MetricDataResults: reply.MetricDataResults.map((each) => ({ ...each, Timestamps: [], Values: [] })) };
    });
    harness.inject({ do: "setTraffic", spoke: EU, requestsPerMinute });
    await until(() => web.service.desiredCount === 0);
    expect(broken()).toMatch(breaks ? /^3 .*stopped a service that had requests/ : /^$/);
  });
});

describe("an error", () => {
  it.each([
    ["that a read throws", "DescribeTargetHealth", thrown(new Error("Unheard of.")), /Unheard of/],
    ["from AWS about a bad request", "PutMetricAlarm", thrown(awsError("ValidationError", "Bad.")), /ValidationError/],
    ["by which a handler hangs", "DescribeTargetHealth", () => new Promise(() => {}), /The function timed out/],
    ["that a pass catches", "DescribeTargetHealth", () => ({ TargetHealthDescriptions: 1 }), /TypeError/],
    ["that a status only quotes", "DescribeScalableTargets", () => ({ ScalableTargets: 1 }), /not be read.*TypeError/],
  ])("%s is a defect", async (_, operation, answer, found) => {
    const { world, harness, broken } = start();
    await world.runFor(operation === "PutMetricAlarm" ? 0 : MINUTE);
    sabotage(world, (call) => call.operation === operation, answer);
    await world.runFor(6 * MINUTE);
    checkForDefects(harness);
    expect(broken()).toMatch(found);
  });
});

it("an error that only the sweep meets, and only logs, is a defect", async () => {
  const { world, harness, broken } = start();
  const bySweep = ({ caller, operation }) => caller === "sweep" && operation === "DescribeServices";
  sabotage(world, bySweep, () => ({ services: 1 }));
  await world.runFor(3 * MINUTE);
  checkForDefects(harness);
  expect(broken()).toMatch(/The sweep could not read a spoke. TypeError/);
});

it("a reason to stay awake must be true", async () => {
  const { world, harness, broken } = start();
  const service = { serviceName: "web", status: "ACTIVE", desiredCount: 0 };
  world.cloud.intercept((call, proceed) => {
    const reply = proceed();
    return call.operation === "DescribeServices" ? { services: [{ ...reply.services[0], ...service }] } : reply;
  });
  await comeToRest(harness, 10 * MINUTE);
  expect(broken()).toMatch(/^7 .*is Awake \(StoppedByOthers\)/);
});

it("a spoke that no other spills to is not covering", async () => {
  const { world, harness, web } = start({ layout: SPILLING });
  const claim = fastClaim("web", SPILLING);
  const [cover] = harness.workloadsAt({ spoke: US });
  expect(mayStayAwake(harness, claim, cover, "Covering")).toBe(false);
  await world.controlPlane.spokes
    .get(EU)
    .wakerStore.putRoute({ cluster: "apps", service: "web", spill: [{ spoke: US }] });
  web.service.setDesiredCount(0);
  expect(mayStayAwake(harness, claim, cover, "Covering")).toBe(true);
});

describe("an operator's pause that ebb forgets", () => {
  const forget = ({ store }) => Object.assign(store, { overridesCopy: undefined }).empty();
  it.each([
    ["before a sleep", start, /^8 .*stopped a service against an operator's override/m],
    ["during one", asleep, /^8 .*stayed at zero against an operator's override/m],
  ])("%s is a breach", async (_, begin, breach) => {
    const { world, harness, broken } = await begin();
    harness.inject({ do: "pause", for: "1h" });
    await world.runFor(1);
    forget(world);
    harness.inject({ do: "emptyTable" });
    await world.runFor(20 * MINUTE);
    expect(broken()).toMatch(breach);
  });
});

it("a request must stay in its residency zone, whatever sends it on", async () => {
  const { world, harness, broken } = await asleep({ layout: SPILLING });
  world.spoke(US).residency = "abroad";
  harness.inject({ do: "sendRequests", spoke: EU });
  await world.runFor(SECOND);
  expect(broken()).toMatch(/^10 .*left its residency zone/m);
});

describe("the waker", () => {
  async function servedAfter(seconds, request) {
    const { world, harness, broken } = await asleep();
    Object.assign(world.cloud.assumptions, {
      taskStartOnFargateMs: [seconds * SECOND, seconds * SECOND],
      firstHealthCheckMs: [SECOND, SECOND],
    });
    harness.inject({ do: "sendRequests", path: "/echo", takes: "14s", ...request });
    await world.runFor(2 * MINUTE);
    expect(broken()).toBe("");
    return harness.requests;
  }

  it("serves a slow POST that there is time to answer", async () => {
    expect(await servedAfter(20, { method: "POST", body: 300 })).toMatchObject({ held: 1 });
  });

  it.each(["POST", "PUT"])("tells a %s to retry where its answer would come after the idle timeout", async (method) => {
    expect(await servedAfter(47, { method, body: 300 })).toMatchObject({ refused: 1 });
  });

  it("does not send a POST again when its connection breaks, but serves a PUT", async () => {
    const { world, harness, broken } = await asleep({ layout: SPILLING });
    harness.inject({ do: "resetConnections", for: "5s" });
    for (const method of ["POST", "PUT"]) harness.inject({ do: "sendRequests", spoke: EU, method });
    await world.runFor(2 * MINUTE);
    expect([harness.requests, broken()]).toEqual([expect.objectContaining({ lost: 1, held: 1 }), ""]);
  });
});
