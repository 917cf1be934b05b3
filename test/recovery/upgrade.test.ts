import { DynamoDBClient, PutItemCommand } from "@aws-sdk/client-dynamodb";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { HOUR, MINUTE, SECOND } from "../../shared/api/time.ts";
import { fromItem, toItem } from "../../shared/store/dynamo-items.ts";
import { dynamoItems } from "../../shared/store/dynamo-state-items.ts";
import { hasHealthyTarget, isWakerInFront, wakerRules } from "../../sim/safety/facts.ts";
import { emptyDynamoStore } from "../store/tables.ts";
import { MOTO, startMoto } from "../support/moto.ts";
import { scalesWaker, snapshot } from "../support/world.ts";
import { assumptions, fillTable, MOMENTS, momentNamed, putRecord, replayUntil, upgradedAt } from "./released-runs.ts";
import { withReleasedSpokes } from "./released-spoke.ts";
import { TwoHubWorld } from "./two-hubs.ts";

const CLAIM = "claim:shop/web";
const ENFORCED = MOMENTS.map(({ moment }) => moment).filter((name) => name !== "in a dry run");

const lambdaGroups = ({ region }) =>
  [...region.elb.groups.values()].filter(({ settings }) => settings.TargetType === "lambda");

function expectOnlySavedCount(world, found) {
  const counts = world.writes().flatMap((call) => (!scalesWaker(call) && call.input.desiredCount) || []);
  expect(counts.filter((count) => count !== found.desiredCount)).toEqual([]);
}

/** Runs until every service serves and nothing of the Lambda's is left. Its rule must outlast the wait for a task. */
async function expectTidied(world, services) {
  const [{ workload, found }] = services;
  const healthyAtDeletion = [];
  const hadRule = wakerRules(workload).length;
  const stop = world.cloud.intercept((call, proceed) => {
    if (call.operation === "DeleteRule") healthyAtDeletion.push(hasHealthyTarget(workload));
    return proceed();
  });
  if (workload.service.crashing) await world.runFor(20 * MINUTE);
  workload.service.crashing = false;
  await world.until(() => services.every((each) => lambdaGroups(each.workload).length === 0), HOUR);
  stop();
  expect(healthyAtDeletion).toEqual(Array(hadRule).fill(true));
  expect(snapshot(workload)).toMatchObject({ scaling: found.scaling, rules: found.rules });
  expect(workload.service.desiredCount).toBeGreaterThanOrEqual(found.desiredCount);
  expectOnlySavedCount(world, found);
  expect(world.audit.filter(({ event }) => event === "ActionFailed")).toEqual([]);
}

async function expectAsleepBehindNewWaker(world, [{ workload, flow }], rules) {
  flow.perMinute = 0;
  await world.untilPhase("Asleep", undefined, undefined, 2 * HOUR);
  expect([isWakerInFront(workload), wakerRules(workload).length, lambdaGroups(workload)]).toEqual([true, rules, []]);
  const { counts } = world.traffic(workload, 240);
  await world.until(() => hasHealthyTarget(workload), 15 * MINUTE);
  expect(counts.lost).toBe(0);
}

/** Users come back, and then the claim is deleted. */
async function expectAsFound(world, services, plane = world.controlPlane) {
  const [{ workload, flow, found }] = services;
  const spills = services.length > 1;
  workload.service.crashing = false;
  flow.perMinute = spills ? 240 : 12;
  await world.runFor(MINUTE);
  await world.untilPhase("Awake", undefined, undefined, 20 * MINUTE);
  expectOnlySavedCount(world, found);
  expect(workload.service.desiredCount).toBeGreaterThanOrEqual(found.desiredCount);
  expect([snapshot(workload).scaling, flow.counts.lost]).toEqual([found.scaling, 0]);

  plane.announce((await world.record("shop/web")).claim, true);
  for (const each of services) each.flow.perMinute = 0;
  await world.runFor(25 * MINUTE);
  // The traffic that ends a spill also makes the autoscalers add tasks, and their scale-in is suspended.
  const added = spills && { desiredCount: expect.toSatisfy((count) => count >= found.desiredCount) };
  expect(services.map((each) => snapshot(each.workload))).toEqual(
    services.map((each) => ({ ...each.found, ...added })),
  );
  expect([(await world.record("shop/web")).spokes, plane.deadLetters.visible]).toEqual([[], []]);
}

describe("a hub that is upgraded from format 1", () => {
  it.each(ENFORCED)("before its spokes are, wakes and tidies a service that is %s", async (name) => {
    const { world, services } = await upgradedAt(name);
    const deploy = withReleasedSpokes(world);
    await expectTidied(world, services);
    await world.runFor(20 * MINUTE);
    expect([await world.phase(), services[0].flow.counts.lost]).toEqual(["Awake", 0]);
    expect(world.writes().filter(({ input }) => input.desiredCount === 0)).toEqual([]);
    deploy();
    await expectAsleepBehindNewWaker(world, services, 1);
  });

  it.each(ENFORCED)("after the Lambda has gone, wakes and tidies a service that is %s", async (name) => {
    const { world, services } = await upgradedAt(name, { join: true });
    const [{ workload, lambda }] = services;
    lambda.deleted = true;
    // No request can tell the hub any more.
    await world.until(() => workload.service.desiredCount > 0, MINUTE + 5 * SECOND);
    await expectTidied(world, services);
    await expectAsleepBehindNewWaker(world, services, 0);
  });

  it("before its spokes are, wakes a service at once on the Lambda's report", async () => {
    const { world, services } = await upgradedAt("asleep");
    const [{ workload }] = services;
    withReleasedSpokes(world);
    await world.request(workload);
    await world.until(() => workload.service.desiredCount === 3, 2 * SECOND);
    await expectTidied(world, services);
  });

  // With another name or digest, every alarm in the fleet would be put again.
  it.each(["awake", "asleep"])("keeps the idle alarm of a service that is %s", async (name) => {
    const { world } = await upgradedAt(name);
    await world.runFor(5 * MINUTE);
    const alarms = world.writes().flatMap(({ input }) => input.AlarmName ?? input.AlarmNames ?? []);
    expect(alarms.filter((alarm) => alarm.endsWith("/idle"))).toEqual([]);
  });

  it("goes on with a dry run, and ends it at the next request", async () => {
    const { world, services } = await upgradedAt("in a dry run");
    await world.runFor(5 * MINUTE);
    expect(world.writes()).toEqual([]);
    services[0].flow.perMinute = 12;
    await world.runFor(5 * MINUTE);
    expect(world.audit.map(({ event }) => event).filter((event) => event.startsWith("Would"))).toEqual(["WouldWake"]);
  });

  it("keeps a service up through a lull, if its traffic had risen", async () => {
    const { world, services } = await upgradedAt("waking, because its traffic rose");
    await world.untilPhase("Awake");
    services[0].flow.perMinute = 0;
    await world.runFor(HOUR - MINUTE);
    expect(world.transitions().map(({ to }) => to)).toEqual(["Awake"]);
  });
});

describe.skipIf(!MOTO)("a failover that copies records of format 1", () => {
  let moto: Awaited<ReturnType<typeof startMoto>>;
  let dynamo: DynamoDBClient;
  let tables: Record<"from" | "to", Awaited<ReturnType<typeof emptyDynamoStore>>>;
  beforeAll(async () => {
    moto = await startMoto();
    dynamo = new DynamoDBClient(moto.settings());
    tables = { from: await emptyDynamoStore(dynamo), to: await emptyDynamoStore(dynamo) };
  });
  afterAll(() => moto?.stop());

  /** Copies the records between two real tables as a failover does, and reads them as the standby does. */
  async function copied(records) {
    const { from, to } = tables;
    for (const [subject, record] of Object.entries(records)) {
      const Item = toItem({ subject, fence: 1, format: 1, record });
      await dynamo.send(new PutItemCommand({ TableName: from.stateTable, Item }));
    }
    const items = await dynamoItems(dynamo, from.stateTable).scan();
    const read = new Map();
    for (const key of Object.keys(records)) {
      await dynamoItems(dynamo, to.stateTable).adopt(key, items.get(key));
      read.set(key, await to.store.read(key));
    }
    return read;
  }

  /** The primary is lost at `now`, and its table's replica is as it was at `then`. */
  async function failedOver(then, now = then) {
    const world = new TwoHubWorld({ assumptions });
    const { primary, standby } = world.hubs;
    const services = await replayUntil(world, momentNamed(now));
    await fillTable(world, momentNamed(then));
    standby.replica = await primary.store.scan();
    world.hubs.lose(primary.region);
    world.hubs.lagMs = HOUR;

    // The virtual clock cannot wait for moto, so the standby's table is given what the real one held.
    const records = await copied(momentNamed(then).records);
    const adopt = standby.store.adopt.bind(standby.store);
    standby.store.adopt = (key, item) =>
      records.has(key) ? putRecord(standby.store, key, records.get(key), world.now) : adopt(key, item);
    await world.runFor(MINUTE);
    expect(await world.failover()).toMatchObject({ outcome: "FailedOver", active: true, claimsPending: 0 });
    return { world, services, plane: standby.plane };
  }

  it("leaves them in that format, and long overdue", async () => {
    const { records } = momentNamed("waking, with its pool raised");
    const read = await copied(records);
    expect([...read.values()].map(({ kind, schedule }) => [kind, schedule])).toEqual(
      ["claim", "edge", "pool"].map((kind) => [kind, { requeueAt: 0 }]),
    );
    const item = (await dynamoItems(dynamo, tables.to.stateTable).scan()).get(CLAIM);
    expect(fromItem(item)).toMatchObject({ format: 1, record: { ...records[CLAIM], schedule: { lookAt: 0 } } });
  });

  it.each(MOMENTS.map(({ moment }) => moment))("loses nothing of a service that is %s", async (name) => {
    const { world, services, plane } = await failedOver(name);
    await expectAsFound(world, services, plane);
  });

  it("checks a sleep against the spoke, and ends it because it is behind the Lambda", async () => {
    const { world } = await failedOver("asleep");
    await world.runFor(5 * MINUTE);
    const { cycle, unverified } = await world.state();
    expect([cycle.phase, unverified, world.wakeReasons()]).toEqual([
      "Awake",
      undefined,
      [expect.stringMatching(/RuleChanged|WakerUnhealthy/)],
    ]);
  });

  it("does not trust a wake that has since ended", async () => {
    const { world, services, plane } = await failedOver("waking, before any write", "just woken");
    // The copy is only minutes old. If it were trusted, the wake would go on and end with TargetHealthy.
    expect(world.transitions()).toMatchObject([{ to: "Awake", reason: "ChangedByOthers" }]);
    await expectAsFound(world, services, plane);
  });

  it("finds a sleep that began after the copy", async () => {
    const { world, services, plane } = await failedOver("awake", "asleep");
    await expectAsFound(world, services, plane);
  });
});
