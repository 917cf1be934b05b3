import { expect, it } from "vitest";
import { ORDERS, run } from "../support/databases.ts";
import { claim } from "../support/world.ts";
import { STANDBY, TwoHubWorld } from "./two-hubs.ts";

it("after a failover, the standby starts a database that the primary had stopped", async () => {
  const world = new TwoHubWorld();
  const [web] = world.enrol(claim(ORDERS), { capacity: "fargate" });
  const database = web.region.databases.get("orders");
  await run(world, () => database.status === "stopping");
  await world.failover();
  const since = world.now;
  await world.request(web);
  await run(world, () => web.service.desiredCount > 0);
  expect(database.status).toBe("available");
  expect(new Set(world.changes.filter(({ at }) => at >= since).map(({ from }) => from))).toEqual(new Set([STANDBY]));
  expect(world.calls.filter(({ operation }) => operation === "StartDBInstance")).toMatchObject([
    { caller: "reconcile" },
  ]);
});
