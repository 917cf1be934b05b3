import { describe, expect, it } from "vitest";
import { DAY, HOUR, MINUTE } from "../../shared/api/time.ts";
import { loseHub, recordOf, run, startsAfter, withDatabase } from "../support/databases.ts";
import { START } from "../support/world.ts";

describe("a database", () => {
  it("holds a wake for an hour at most", async () => {
    const { world, web, database } = withDatabase({}, {}, { assumptions: { databaseStartMs: [DAY, DAY] } });
    await run(world, () => database.status === "stopped");
    await world.request(web);
    expect(Math.round((await run(world, () => web.service.desiredCount > 0)) / MINUTE)).toBe(59);
  });

  it("starts ahead of a window by the time that its last start took", async () => {
    const keepAwake = [{ from: "03:30", to: "04:00", timeZone: "UTC" }];
    const assumptions = { databaseStartMs: [25 * MINUTE, 25 * MINUTE] };
    const { world, web, database } = withDatabase({ keepAwake }, {}, { assumptions });
    await run(world, () => database.status === "stopped");
    await world.request(web);
    await world.runFor(START + 3.5 * HOUR - world.now);
    expect(database.counted).toEqual({ starts: 2, stops: 2 });
    expect(await world.request(web)).toMatchObject({ status: 200, waitedMs: 0 });
  });

  it("is stopped again soon after RDS has restarted it", async () => {
    const { world, database } = withDatabase({ databases: [{ name: "orders", stopAfter: "1h" }] }, { kind: "cluster" });
    await run(world, () => database.status === "stopped");
    await world.runFor(MINUTE);
    world.controlPlane.sweeping = false;
    await world.runFor(7 * DAY - 5 * MINUTE);
    world.controlPlane.sweeping = true;
    await world.runFor(50 * MINUTE);
    expect(database.counted).toEqual({ starts: 1, stops: 2 });
    expect(world.audit.map(({ reason }) => reason)).toContain("DatabaseRestarted");
  });

  it("is not started after its owner's stop, even one that follows ebb's, and is not fought over", async () => {
    const { world, web, database } = withDatabase({ databases: [{ name: "orders", stopAfter: "20m" }] });
    await run(world, () => database.status === "stopped");
    await world.runFor(MINUTE);
    database.start();
    await run(world, () => database.status === "available");
    await world.runFor(19 * MINUTE);
    expect(database.counted.stops).toBe(1);
    await run(world, () => database.status === "stopped");

    // Too quick for the hub to see it running.
    await world.runFor(MINUTE);
    const blind = world.fail(({ api }) => api === "rds");
    database.start();
    await run(world, () => database.status === "available");
    database.stop("owner");
    await run(world, () => database.status === "stopped");
    blind();
    await world.request(web);
    await world.untilPhase("Awake");
    expect([database.status, (await recordOf(world)).phase]).toEqual(["stopped", "StoppedByOwner"]);
  });

  it("the spoke finishes a wake that the hub had begun", async () => {
    const { world, web, database } = withDatabase();
    await run(world, () => database.status === "stopping");
    await world.request(web);
    loseHub(world);
    await startsAfter(world, web, database);
  });

  it("starts ahead of a scheduled action", async () => {
    const { world, web, database } = withDatabase();
    web.scaling.putScheduledAction({ name: "morning", schedule: "cron(0 2 * * ? *)", min: 3 });
    await world.runFor(2 * HOUR);
    expect(database.counted).toEqual({ starts: 1, stops: 1 });
    expect(await world.request(web)).toMatchObject({ status: 200, waitedMs: 0 });
  });

  it("starts ahead of the demand that Adaptive expects", async () => {
    const { world, web, database } = withDatabase({ sleep: { policy: "Adaptive", after: "10m" } });
    const visit = async (index) => {
      await world.runFor(START + index * 4 * HOUR - world.now);
      return world.request(web);
    };
    for (let index = 1; index < 16; index++) await visit(index);
    const { stops } = database.counted;
    expect(await visit(16)).toMatchObject({ status: 200, waitedMs: 0 });
    expect(database.counted.stops).toBe(stops + 1);
  });
});
