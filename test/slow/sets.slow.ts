import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { claimId } from "../../shared/api/claim.ts";
import { MINUTE } from "../../shared/api/time.ts";
import { differences } from "../../shared/kubernetes/differences.ts";
import { runText, unmet } from "../scenario/support.ts";
import { claimSet, created, own, preview, previews, SetWorld } from "../support/set-world.ts";
import { snapshot } from "../support/world.ts";

const SET = "set:shop/previews";

describe("a set", () => {
  it("follows services as they come, move and go", async () => {
    const { world, workloads, asFound, inject } = await previews(25, (each) => each.addService("web-3", {}));
    inject({ do: "setTags", service: "web-3", tags: preview(3) });
    inject({ do: "setTags", service: "work-1", tags: { "pull-request": "3" } });
    inject({ do: "setTags", service: "web-2", tags: { stage: null } });
    await world.runFor(3 * MINUTE);
    expect(world.outline()).toEqual(["web-1 previews.1", "web-3 previews.3", "work-1 previews.3"]);
    await world.runFor(25 * MINUTE);
    expect(workloads[2].service.desiredCount).toBe(asFound[2].desiredCount);
    expect((await world.set()).claims).toHaveLength(3);
  });

  it("forgets a service that is deleted in its sleep, and stays ready", async () => {
    const { world, workloads, statuses } = await previews();
    statuses.length = 0;
    world.workloads.delete("eu-west-1/apps/web-2");
    workloads[2].region.scalableTargets.delete("service/apps/web-2");
    workloads[2].service.delete();
    await world.runFor(15 * MINUTE);
    expect((await world.set()).claims).toHaveLength(2);
    expect(statuses.filter(({ status }) => status.conditions[0].status === "False")).toEqual([]);
  });

  it("stops a shared database after the last environment, and starts it for a new one", async () => {
    const world = new SetWorld();
    const database = world.addDatabase("shared", { stage: "preview" }, world.addService("web-1", preview(1)));
    world.addService("web-2", {});
    world.start().apply(claimSet());
    await world.runFor(150 * MINUTE);
    expect(database.status).toBe("stopped");
    world.harness.inject({ do: "setTags", service: "web-2", tags: preview(2) });
    await world.runFor(11 * MINUTE);
    expect([database.status, world.counts()[0]]).toEqual(["available", 0]);
  });

  it.each([
    ["", () => {}],
    [", even if the table was lost just before", (inject) => inject({ do: "emptyTable" })],
  ])("is released only once its services are back as they were%s", async (_, before) => {
    const { world, workloads, asFound, statuses, inject } = await previews();
    before(inject);
    world.remove(SET);
    await world.runFor(25 * MINUTE);
    expect(statuses.find(({ released }) => released).counts).toEqual([2, 2, 2]);
    expect(workloads.map(snapshot)).toEqual(asFound);
  });

  it("makes the same claims again after the table is lost, and they wake for a request", async () => {
    const { world, inject } = await previews();
    const names = world.claims().map(claimId);
    inject({ do: "emptyTable" });
    await world.runFor(6 * MINUTE);
    expect(world.claims().map(claimId)).toEqual(names);
    inject({ do: "sendRequests", service: "web-1" });
    await world.runFor(3 * MINUTE);
    expect(world.counts().slice(0, 2)).toEqual([2, 2]);
  });

  it("has its claims deleted if its own record is lost and it never comes back", async () => {
    const { world } = await previews();
    expect(differences([], await world.store.list(), new Set(), 0)).toMatchObject([
      { kind: "Foreign", recorded: { kind: "CapacityClaimSet" } },
    ]);
    await world.store.remove(SET);
    await world.runFor(5 * MINUTE);
    expect([world.claims(), world.counts()]).toEqual([[], [2, 2, 2]]);
  });

  it("a newer claim takes a sleeper from a set, and gives it back when it is deleted", async () => {
    const { world } = await previews();
    world.apply(own({ sleep: { after: "7d" } }));
    await world.runFor(25 * MINUTE);
    expect([world.outline()[1], world.counts()]).toEqual(["web-2 -", [0, 0, 2]]);
    expect((await world.record("shop/own")).spokes[0].discovery.heldBy).toBeUndefined();
    expect((await world.set()).warnings).toEqual([expect.stringContaining("left to the claim shop/own")]);
    world.remove("shop/own");
    await world.runFor(25 * MINUTE);
    expect([world.outline()[1], world.counts()]).toEqual(["web-2 previews.2", [0, 0, 0]]);
  });

  it("of two sets that overlap, the older has it until it is deleted", async () => {
    const { world } = await previews(1);
    world.apply(claimSet({}, { name: "all" }));
    await world.runFor(10 * MINUTE);
    expect(created(world)).toHaveLength(3);
    world.remove(SET);
    await world.runFor(40 * MINUTE);
    expect([world.outline(), world.counts()]).toEqual([
      ["web-1 all.1", "web-2 all.2", "work-1 all.1"],
      [0, 0, 0],
    ]);
  });

  it.each([2, 3, 4, 5, 6, 7, 8, 9, 10])("passes its scenario on seed %i", async (seed) => {
    const run = await runText(readFileSync("test/scenario/cases/set-follows-its-tags.yaml", "utf8"), seed);
    expect([unmet(run), run.violations]).toEqual([[], []]);
  });
});
