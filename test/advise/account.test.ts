import { expect, test } from "vitest";
import { inputFromAccount } from "../../shared/advise/account.ts";
import { sum } from "../../shared/api/collections.ts";
import { MINUTE } from "../../shared/api/time.ts";
import { DEFAULT_PRICES } from "../../shared/operate/prices.ts";
import { noRequests, sendRequests } from "../../sim/client.ts";
import { drivenInstallationOf } from "../../sim/installation.ts";
import { shapeOf } from "../../sim/live/shapes.ts";
import { addUntagged } from "../operate/spokes-support.ts";
import { claim, spoke, TestWorld } from "../support/world.ts";

const EU = "eu-west-1";
const SHAPES = {
  nlb: { loadBalancer: "nlb" },
  grpc: { protocol: "grpc" },
  oidc: { authenticate: "oidc" },
  pair: { deployments: "blueGreen" },
  codedeploy: { deployments: "codeDeploy" },
};

test("the requests of every shape that sleeps are read, and the waker is left out", async () => {
  const world = new TestWorld();
  const workloads = Object.entries(SHAPES).map(([name, shape]) => addUntagged(world, EU, "apps", name, shape));
  addUntagged(world, EU, "apps", "bridge-nlb", { loadBalancer: "nlb", targetType: "instance" });
  await world.runFor(MINUTE);
  for (const workload of workloads) sendRequests(workload, 7, noRequests());
  // Their requests went to the group that is no longer the live one.
  for (const { service } of workloads.slice(3)) service.deploy();
  await world.runFor(20 * MINUTE);

  const apis = drivenInstallationOf(world).access(world.spoke(EU), "auditor");
  const query = { now: world.now, days: 1, prices: DEFAULT_PRICES, requestsPerTask: 600 };
  const { candidates, skipped, notes } = await inputFromAccount({
    ...query,
    places: [{ name: EU, apis }],
    wanted: () => true,
    onPlace: () => {},
  });
  expect(Object.fromEntries(candidates.map(({ ecs, rows }) => [ecs.service, sum(rows.counts, Number)]))).toEqual(
    Object.fromEntries(Object.keys(SHAPES).map((name) => [name, 7])),
  );
  expect(skipped).toEqual([{ name: `apps/bridge-nlb@${EU}`, reason: expect.stringContaining("takes instances") }]);
  expect(notes).toEqual([expect.stringMatching(/Open connections.*apps\/nlb@.*apps\/grpc@/)]);
});

test("of the environment that ebb up invents, the worker is replayed, and what is not priced is named", async () => {
  const world = new TestWorld();
  const specs = {
    web: { dependsOn: ["api"] },
    api: { databases: [{ name: "orders" }] },
    worker: { queues: [{ name: "jobs" }] },
  };
  const claims = Object.entries(specs).map(([name, spec]) =>
    claim({ ...spec, environment: "staging", spokes: [spoke(EU, { cluster: "apps", service: name })] }, { name }),
  );
  for (const each of claims) world.provide(each, () => ({ capacity: "fargate", ...shapeOf(each, claims) }));
  await world.runFor(MINUTE);

  const apis = drivenInstallationOf(world).access(world.spoke(EU), "auditor");
  const query = { now: world.now, days: 1, prices: DEFAULT_PRICES, requestsPerTask: 600 };
  const { candidates, notes } = await inputFromAccount({
    ...query,
    places: [{ name: EU, apis }],
    wanted: () => true,
    onPlace: () => {},
  });
  expect(candidates.map(({ ecs }) => ecs.service)).toEqual(["web", "worker"]);
  expect(notes.join("\n")).toMatch(/Databases are not priced.*orders@.*\n.*not priced.*apps\/api@/);
});
