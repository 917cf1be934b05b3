// What other people do to a service's databases.

import type { CapacityClaim } from "../../shared/api/claim.ts";
import { milliseconds } from "../../shared/api/duration.ts";
import { MINUTE } from "../../shared/api/time.ts";
import type { Database } from "../cloud/database.ts";
import { databasesOf, provideDatabase } from "../databases.ts";
import type { World } from "../world.ts";
import type { Harness } from "./harness.ts";
import type { Doing } from "./injected-event.ts";
import type { Rng } from "./rng.ts";

const NAMED = [{ name: "orders", stopAfter: "5m" }];

function databasesAt(harness: Harness, at: { spoke?: string; service?: string }): Set<Database> {
  return new Set(harness.workloadsAt(at).flatMap(({ region, service }) => databasesOf(region, service)));
}

export function switchDatabases(harness: Harness, injected: Doing<"stopDatabase">): void {
  for (const database of databasesAt(harness, injected)) {
    if (injected.do === "stopDatabase" && database.status === "available") database.stop("owner");
    if (injected.do === "startDatabase" && database.status === "stopped") database.start();
  }
}

export function connectToDatabases(harness: Harness, injected: Doing<"connectToDatabase">): void {
  for (const database of databasesAt(harness, injected)) {
    database.otherConnections++;
    harness.clock.after(milliseconds(injected.for), () => database.otherConnections--);
  }
}

/** Gives the last claim a database. The others may share it. */
export function addDatabase(world: World, claims: CapacityClaim[], rng: Rng): void {
  const settings = { kind: rng.pick(["instance", "cluster"] as const) };
  for (const claim of claims.filter((each) => each === claims.at(-1) || rng.chance(0.5))) {
    claim.spec.databases = NAMED;
    for (const { name } of claim.spec.spokes) {
      const { account, region } = world.spoke(name);
      provideDatabase(world.cloud.region(account, region), "orders", claim.metadata.namespace, settings);
    }
    world.provide(claim);
  }
}

/** Up to two events within that time. An owner who stops a database starts it again. */
export function startDatabaseEvents(harness: Harness, rng: Rng, forMs: number): void {
  const { clock } = harness;
  for (let left = rng.pick([0, 1, 2]); left > 0; left--) {
    const kind = rng.pick(["stopDatabase", "startDatabase", "connectToDatabase"] as const);
    const event = kind === "connectToDatabase" ? { do: kind, for: rng.duration([MINUTE, 10 * MINUTE]) } : { do: kind };
    const at = rng.within([0, forMs - 5 * MINUTE]);
    clock.after(at, () => harness.inject(event));
    if (kind === "stopDatabase") clock.after(at + 5 * MINUTE, () => harness.inject({ do: "startDatabase" }));
  }
}
