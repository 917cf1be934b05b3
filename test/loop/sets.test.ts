import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { TAGS } from "../../shared/api/names.ts";
import { MINUTE } from "../../shared/api/time.ts";
import { environmentOf, memberClaim } from "../../shared/claim/set-members.ts";
import { awsError } from "../../sim/cloud/api.ts";
import { claimSet, created, own, preview, previews, SetWorld } from "../support/set-world.ts";

describe("a set", () => {
  it("puts each environment to sleep, and a request wakes only its own", async () => {
    const { world, statuses, inject } = await previews(25, (each) => each.addService("live", { stage: "production" }));
    expect(world.counts()).toEqual([0, 0, 0, 2]);
    expect(statuses.at(-1).status).toMatchObject({
      awake: "0/3",
      environments: [{ name: "previews.1", awake: "0/2" }, { name: "previews.2" }],
      conditions: [{ type: "Ready", status: "True", observedGeneration: 1 }],
    });
    inject({ do: "sendRequests", service: "web-1" });
    await world.runFor(3 * MINUTE);
    expect(world.counts()).toEqual([2, 2, 0, 2]);
    expect(created(world)).toHaveLength(3);
  });

  it("names a database for its environment, and one with no group for all", async () => {
    const { world } = await previews(1, (each) => {
      each.addDatabase("db-1", preview(1));
      each.addDatabase("shared", { stage: "preview" });
      each.addDatabase("db-9", preview(9));
      each.addDatabase("live", { "pull-request": "1" });
      each.addDatabase("theirs", { ...preview(1), [TAGS.namespace]: "finance" });
    });
    expect(world.outline()).toEqual([
      "web-1 previews.1 db-1 shared",
      "web-2 previews.2 shared",
      "work-1 previews.1 db-1 shared",
    ]);
    expect((await world.set()).warnings).toEqual([expect.stringContaining("db-9, because no selected service")]);
  });

  it.each([
    ["ListClusters", () => true],
    ["DescribeDBClusters", () => true],
    ["DescribeServices", ({ services }) => services.length > 1],
  ])("changes no claim while %s fails, but obeys a pause", async (operation, matches) => {
    const { world } = await previews(1, (each) => each.addDatabase("db-1", preview(1)));
    const before = world.claims();
    world.cloud.intercept((call, proceed) => {
      if (call.caller === "reconcile" && call.operation === operation && matches(call.input))
        throw awsError("ThrottlingException", "Rate exceeded");
      return proceed();
    });
    world.apply(claimSet({ selector: { tags: preview(2) }, template: { mode: "Enforce", sleep: { after: "1m" } } }));
    await world.runFor(3 * MINUTE);
    expect(world.claims()).toEqual(before);
    expect((await world.set()).status.conditions).toMatchObject([{ status: "False", reason: "EvidenceMissing" }]);
    world.apply(claimSet({ template: { mode: "Paused" } }));
    await world.runFor(MINUTE);
    expect(world.claims().map(({ spec }) => spec.mode)).toEqual(["Paused", "Paused", "Paused"]);
  });

  it("keeps a service that ECS leaves out of its lists", async () => {
    const { world } = await previews(1);
    world.cloud.intercept((call, proceed) => (call.operation === "ListClusters" ? { clusterArns: [] } : proceed()));
    await world.runFor(5 * MINUTE);
    expect(world.claims()).toHaveLength(3);
  });

  it("keeps to its namespace and to the opt-in tags", async () => {
    const world = new SetWorld({ "us-east-1": { namespaces: ["finance"] } });
    world.addService("theirs", preview(1), { namespace: "finance" });
    world.addService("abroad", preview(1), { spoke: "us-east-1" });
    delete world.addService("untagged", preview(2)).service.settings.tags[TAGS.namespace];
    world.start().apply(claimSet({ spokes: ["eu-west-1", "us-east-1"] }));
    await world.runFor(20 * MINUTE);
    expect([world.outline(), world.counts()]).toEqual([["untagged previews.2"], [2, 2, 2]]);
    expect((await world.set()).status.conditions[0].reason).toBe("NamespaceNotAllowed");
    world.apply(claimSet());
    await world.runFor(MINUTE);
    expect((await world.set()).status.conditions[0].reason).toBe("TagMissing");
  });
});

describe("who has a service", () => {
  it("a database is left running unless the claim that took one of its services names it", async () => {
    const { world } = await previews(1, (each) => each.addDatabase("shared", { stage: "preview" }));
    world.apply(own());
    await world.runFor(3 * MINUTE);
    expect(world.outline()[0]).toBe("web-1 previews.1");
    world.apply(own({ databases: [{ name: "shared" }] }));
    await world.runFor(3 * MINUTE);
    expect(world.outline()[0]).toBe("web-1 previews.1 shared");
  });
});

it("different tag values and services never share a name, and every name is valid", () => {
  const set = claimSet({}, { name: "s".repeat(63) });
  const tricky = ["", " ", "a", "A", "a.b", "a-b", "a_b", "a/b", "ü", "x", "-", "a".repeat(64), "a".repeat(256)];
  const values = [...new Set([...tricky, ...fc.sample(fc.string({ unit: "binary" }), { seed: 1, numRuns: 100 })])];
  const environments = values.map((value) => environmentOf(set, { "pull-request": value }));
  // Somebody may tag a service with the name that another value was given.
  const imitations = environments.filter((name) => name.split(".").length > 2).map((name) => name.slice(64));
  environments.push(...imitations.map((value) => environmentOf(set, { "pull-request": value })));
  expect(new Set(environments).size).toBe(environments.length);

  const places = [
    ["a", "b-c"],
    ["a-b", "c"],
    ["a", "B_c"],
    ["a", "_"],
    ["b", "_"],
    ["a", "c".repeat(255)],
  ];
  const names = environments.map((environment, index) => {
    const [cluster, service] = places[index % places.length];
    return memberClaim(set, { spoke: "dev", cluster, service, environment, databases: [] }).metadata.name;
  });
  expect(new Set(names).size).toBe(places.length);
});
