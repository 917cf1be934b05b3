import { describe, expect, it } from "vitest";
import { TAGS } from "../../shared/api/names.ts";
import { HOUR, MINUTE, SECOND } from "../../shared/api/time.ts";
import { provideDatabase } from "../../sim/databases.ts";
import { enforceOptInTags } from "../../sim/opt-in-tags.ts";
import { EU, loseHub, ORDERS, RECORD, recordOf, run, startsAfter, withDatabase } from "../support/databases.ts";
import { claim, spoke, TestWorld } from "../support/world.ts";

const BROWSER = { headers: { accept: ["text/html"] } };
const named = (name, spec = {}) => claim({ spokes: [spoke(EU, { service: name })], ...spec }, { name });
const reasonOf = async (world) => (await recordOf(world)).why.reason;

describe("a database", () => {
  it("stops two hours after its service, starts before it, and the waiting page shows each step", async () => {
    const { world, web, database } = withDatabase({ databases: [{ name: "orders" }] });
    await run(world, () => database.status === "stopping");
    const asleepMs = world.now - (await world.state()).cycle.since;
    expect(asleepMs).toBeGreaterThanOrEqual(2 * HOUR);
    expect(asleepMs).toBeLessThan(2 * HOUR + 2 * MINUTE);

    const steps = new Set();
    for (let answer = { status: 503 }; answer.status !== 200; ) {
      answer = await world.request(web, BROWSER);
      expect([200, 503]).toContain(answer.status);
      expect(String(answer.body)).not.toMatch(answer.status === 200 ? /^$/ : /orders|shop|web/);
      steps.add(/<strong>([^,…]*)/.exec(answer.body)?.[1]);
    }
    expect([...steps].filter(Boolean)).toEqual([
      "Waiting for the database to finish stopping",
      "Starting the database",
      "Starting the service",
    ]);
    await world.untilPhase("Awake");
    expect(world.audit.filter(({ event, reason }) => event === "WakeOverdue" || reason === "SelfWake")).toEqual([]);
    expect(web.region.parameters.has(RECORD)).toBe(false);
    expect((await world.state()).joinFailedAt).toBeUndefined();
  });

  it("waits for the last service that names it, and a caller waits for the database of its callee", async () => {
    const world = new TestWorld();
    const [web] = world.enrol(named("web", { dependsOn: ["api"] }), { capacity: "fargate" });
    world.enrol(named("api", ORDERS), { capacity: "fargate", loadBalancer: "none" });
    const [admin] = world.enrol(named("admin", ORDERS), { capacity: "fargate" });
    const database = web.region.databases.get("orders");
    const flow = world.traffic(admin, 1);
    await world.runFor(40 * MINUTE);
    expect([database.counted.stops, (await recordOf(world)).why.message]).toEqual([
      0,
      expect.stringMatching(/^shop\/admin/),
    ]);
    flow.perMinute = 0;
    await run(world, () => database.status === "stopped");
    await world.request(web);
    await startsAfter(world, web, database);
    expect(admin.service.desiredCount).toBe(0);
  });

  it.each([["web"], ["web", "api"]].map((names) => [names]))(
    "is still awaited by a caller once the claims %j are deleted",
    async (names) => {
      const world = new TestWorld();
      const [web] = world.enrol(named("web", { dependsOn: ["api"] }), { capacity: "fargate" });
      world.enrol(named("api", ORDERS), { capacity: "fargate", loadBalancer: "none" });
      const database = web.region.databases.get("orders");
      await run(world, () => database.status === "stopped");
      for (const name of names) world.remove(`shop/${name}`);
      await startsAfter(world, web, database);
    },
  );

  it("keeps running while something else connects, or CloudWatch says nothing of it", async () => {
    const { world, database } = withDatabase();
    database.otherConnections = 1;
    await world.runFor(40 * MINUTE);
    expect(await reasonOf(world)).toBe("DatabaseConnected");
    Object.assign(database, { otherConnections: 0, silent: true });
    await world.runFor(20 * MINUTE);
    expect([await reasonOf(world), database.counted.stops]).toEqual(["EvidenceMissing", 0]);
    database.silent = false;
    await run(world, () => database.status === "stopping");
  });

  it("is left running where AWS cannot stop it, it pauses itself, or the claim has no say", async () => {
    const serverless = { DBInstanceClass: "db.serverless", ServerlessV2ScalingConfiguration: { MinCapacity: 0 } };
    const cases = {
      source: ["DatabaseCannotStop", { described: { ReadReplicaDBInstanceIdentifiers: ["copy"] } }],
      mirrored: ["DatabaseCannotStop", { described: { Engine: "sqlserver-se", MultiAZ: true } }],
      global: ["DatabaseCannotStop", { kind: "cluster", described: { GlobalClusterIdentifier: "world" } }],
      paused: ["DatabasePausesItself", { kind: "cluster", described: serverless }],
      untagged: ["DatabaseNotOptedIn", {}],
      foreign: ["Released", { tags: { [TAGS.namespace]: "bank" } }],
      gone: ["DatabaseNotFound", {}],
    };
    const world = new TestWorld();
    const { region } = world.controlPlane.spokes.get(EU);
    for (const [name, [, settings]] of Object.entries(cases)) provideDatabase(region, name, "shop", settings);
    delete region.databases.get("untagged").tags[TAGS.namespace];
    const databases = Object.keys(cases).map((name) => ({ name, stopAfter: "5m" }));
    world.enrol(claim({ databases }), { capacity: "fargate" });
    region.databases.delete("gone");
    await world.runFor(40 * MINUTE);
    for (const [name, [reason]] of Object.entries(cases))
      expect([name, (await world.store.read(`database:${EU}/${name}`)).why.reason]).toEqual([name, reason]);
    expect(world.writes().filter(({ api }) => api === "rds")).toEqual([]);
    const { warnings, cycle } = await world.state();
    expect([cycle.phase, warnings.length]).toEqual(["Asleep", 6]);
    expect(cycle.stop.saved.databases).not.toContain("foreign");
  });

  it.each([
    ["its service is started by hand", ({ web }) => web.service.update("owner", { desiredCount: 1 })],
    ["the claim only observes", ({ world }) => world.apply(claim({ ...ORDERS, mode: "Observe" }))],
    ["the claim no longer names it", ({ world }) => world.apply(claim())],
    ["the claim is deleted", ({ world }) => world.remove("shop/web")],
    ["the table is lost", ({ world }) => world.store.empty()],
    ["it loses its opt-in tag", ({ database }) => delete database.tags[TAGS.namespace]],
  ])("comes back when %s", async (_, change) => {
    const given = withDatabase();
    const { world, web, database } = given;
    enforceOptInTags(world.cloud);
    await run(world, () => database.status === "stopped");
    change(given);
    await run(world, () => database.status === "available" && !web.region.parameters.has(RECORD));
    expect(database.counted).toEqual({ starts: 1, stops: 1 });
  });

  it("is not stopped under a wake that began while its stop was being recorded", async () => {
    const { world, web, database } = withDatabase();
    let answer = null;
    world.cloud.intercept(async ({ operation, input }, proceed) => {
      if (operation === "PutParameter" && input.Name === RECORD && !answer) {
        answer = web.region.alb.handle(
          web.listener,
          { method: "GET", target: "/", headers: { host: [web.host] }, body: Buffer.alloc(0) },
          "203.0.113.1",
        );
        await world.cloud.clock.sleep(5 * SECOND);
      }
      return proceed();
    });
    await run(world, () => answer && web.service.desiredCount > 0);
    await world.runFor(2 * MINUTE);
    expect([database.counted.stops, web.region.parameters.has(RECORD)]).toEqual([0, false]);
  });
});

describe("with the hub gone", () => {
  it.each([true, false])(
    "one request starts a database that is still stopping, and then the service (join: %s)",
    async (join) => {
      const { world, web, database } = withDatabase({}, {}, {}, { join });
      await run(world, () => database.status === "stopping");
      loseHub(world);
      await world.request(web);
      await startsAfter(world, web, database);
    },
  );

  it.each([true, false])(
    "a worker gets its database first, and reports a self-wake only then (gone: %s)",
    async (gone) => {
      const { world, web, database } = withDatabase({ queues: [{ name: "jobs" }] }, {}, {}, { loadBalancer: "none" });
      await run(world, () => database.status === "stopping");
      if (gone) loseHub(world);
      web.queue.send();
      await startsAfter(world, web, database);
      await world.runFor(2 * MINUTE);
      const selfWake = await world.controlPlane.spokes.get(EU).wakerStore.readSelfWake("apps/web");
      expect([web.queue.jobs.done, selfWake !== undefined]).toEqual([1, gone]);
    },
  );
});
