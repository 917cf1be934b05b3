import { expect, it } from "vitest";
import { runText, unmet } from "./support.ts";

const SCENARIO = `
name: A database outlasts a connection, comes back for a request, and stays as its owner leaves it
cloud:
  services: [{ capacity: fargate, idleTimeout: 5m }]
  timings: { databaseStart: 2m, databaseStop: 1m }
claims:
  - apiVersion: ebb.dev/v1alpha1
    kind: CapacityClaim
    metadata: { name: web, namespace: shop }
    spec:
      mode: Enforce
      spokes: [{ name: eu-west-1, cluster: apps, service: web }]
      sleep: { after: 1m }
      databases: [{ name: orders, stopAfter: 5m }]
steps:
  - { do: connectToDatabase, for: 25m }
  - { at: 29m, expect: { database: available, audit: { reason: DatabaseConnected } } }
  - { expect: { database: stopped }, within: 10m }
  - { after: 15m, do: sendRequests }
  - { expect: { held: 1, lost: 0, databaseHours: { atMost: 0.75 } }, within: 4m }
  - { after: 1m, do: stopDatabase }
  - { after: 10m, do: sendRequests }
  - { after: 5m, expect: { database: stopped } }
`;

it("a scenario can use a database", async () => {
  const run = await runText(SCENARIO);
  expect([unmet(run), run.violations]).toEqual([[], []]);
});
